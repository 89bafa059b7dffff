"""Sites that drop out of a run: gone, revoked, faulty, or at the end of their budget or term."""

from fedpc.base.errors import InputError, RunError
from fedpc.queries.reasons import Reason
from fedpc.records.codes import Code
from fedpc.records.diagnostics import Diagnostic


class Losses:
    """Stops a run that loses more sites than the analyst allowed.

    A lost site is not asked again, so answers come from one set of sites, then from a smaller.
    """

    def __init__(
        self, sites: int, allowed: int = 0, *, resumable: bool = False, needs_all: bool = False
    ) -> None:
        if allowed < 0:
            raise InputError(f"allow_lost must be 0 or more; got {allowed}.")
        self._sites, self._allowed, self._resumable = sites, allowed, resumable
        self._needs_all = needs_all
        self.reasons: dict[str, Reason] = {}
        self.diagnostics: list[Diagnostic] = []
        self.stopped_the_run = False

    def __contains__(self, site: str) -> bool:
        return site in self.reasons

    def record(self, site: str, cause: str, reason: Reason = Reason.LOST) -> None:
        """Go on without a site, or raise a `RunError` that says how to."""
        lost, what = len(self.reasons) + 1, Code.SITE_LOST(sites=[site], cause=cause)
        if lost > self._allowed or lost == self._sites:
            self.stopped_the_run = True
            resume = " The answers so far are kept: run the same command again to resume."
            go_on = f" To go on without it, give --allow-lost {lost}."
            dispensable = lost < self._sites and not self._needs_all
            raise RunError(what.message + resume * self._resumable + go_on * dispensable)
        self.reasons[site] = reason
        self.diagnostics.append(what)
