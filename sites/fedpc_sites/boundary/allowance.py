"""A site's budget and term. They are kept outside any actor, so killing it gives nothing back."""

from dataclasses import dataclass

from fedpc.queries.reasons import Reason
from fedpc_sites.boundary.policy import Policy


@dataclass
class Allowance:
    """What is left of a site's budget and term. A refused question counts too: it also tells."""

    policy: Policy
    spent: int = 0

    def refusal(self, questions: int, *, masked: bool = False) -> Reason | None:
        """Spend on a whole batch, or spend nothing and tell why not."""
        if self.policy.masked and not masked:
            return Reason.MASKS_REQUIRED
        if self.policy.has_expired:
            return Reason.EXPIRED
        if self.spent + questions > self.policy.budget:
            return Reason.BUDGET_SPENT
        self.spent += questions
        return None
