"""A study: sites at their own institutions, which connect out to this coordinator.

`folder` keeps the address and the invited sites, `hub` is the HTTPS server, `journal` keeps the
answers of an unfinished run, and `run` makes a runtime of them.
"""

from fedpc_coordinator.study.folder import Study

__all__ = ["Study"]
