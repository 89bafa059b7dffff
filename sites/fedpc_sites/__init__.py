"""Everything that touches rows: readers, tests, policy, audit log and the Ray actor.

An institution that audits what runs on its data reads this package. `messages` declares all
that leaves it.
"""

from fedpc_sites.boundary.policy import Policy
from fedpc_sites.settings import SiteSettings

__all__ = ["Policy", "SiteSettings"]
