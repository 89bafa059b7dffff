"""The variables of a study, as its sites have agreed to record them."""

from collections.abc import Iterable, Sequence
from itertools import combinations, product
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta, Struct

from fedpc.base.errors import InputError
from fedpc.base.names import loose_key, numeral

if TYPE_CHECKING:
    from fedpc.knowledge.background import Knowledge

Scale = Literal["continuous", "count", "binary", "ordinal", "nominal"]
Role = Literal["", "cluster", "weights", "imputation", "follow-up", "randomised"]
# A dictionary is shown on data holders' terminals, so its text holds no control characters.
Text = Annotated[str, Meta(pattern=r"\A[^\x00-\x1f\x7f-\x9f]*\Z", max_length=1000)]


class Entry(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One variable.

    Attributes:
        low: The least value that a measurement or count may have.
        high: The greatest.
        levels: A category's levels, in order. The second of a binary variable is its event.
        codes: What may stand for each level in a file, if anything: 0 for "no", 1 for "yes".
        missing: What stands for "not recorded".
        tier: Nothing in a later tier causes anything in an earlier one.
        role: What it says of how the rows were collected.
        events: If it is a follow-up time, the binary variables that were watched for so long.
    """

    name: Text
    kind: Scale
    label: Text = ""
    unit: Text = ""
    low: float | None = None
    high: float | None = None
    levels: tuple[Text, ...] = ()
    codes: tuple[Text, ...] = ()
    missing: tuple[Text, ...] = ()
    tier: int | None = None
    role: Role = ""
    events: tuple[Text, ...] = ()

    def __post_init__(self) -> None:
        if fault := self._fault():
            raise InputError(f"variable {self.name!r} {fault}")

    @property
    def is_category(self) -> bool:
        return self.kind not in ("continuous", "count")

    @property
    def is_variable(self) -> bool:
        return self.role in ("", "randomised")

    @property
    def range(self) -> str:
        """The range in words: '0 to 120', 'from 0', 'up to 1', or nothing."""
        if self.low is None:
            return "" if self.high is None else f"up to {numeral(self.high)}"
        low = numeral(self.low)
        return f"from {low}" if self.high is None else f"{low} to {numeral(self.high)}"

    def _fault(self) -> str | None:
        if not self.name.strip():
            return "needs a name"
        if (self.role == "follow-up") != bool(self.events):
            return "needs its events with the role follow-up, as in 'follow-up of died'"
        if self.low is not None and self.high is not None and not self.low < self.high:
            return "needs a range that runs from low to high"
        if not self.is_category:
            return f"is {self.kind}, so it takes a range and no levels" if self.levels else None
        if self.kind == "binary" and len(self.levels) != 2:
            return "is binary, so it needs two levels, as in no|yes"
        if len(self.levels) < 2:
            return f"is {self.kind}, so it needs its levels, as in low|middle|high"
        if self.codes and len(self.codes) != len(self.levels):
            return "needs a code for every level or for none"
        for code, level in zip(self.codes, self.levels, strict=False):
            if code != level and code in self.levels:
                return f"has {code!r} as one level and as the code of another. Reword the levels"
        for spellings in (self.levels, self.codes):
            if twice := _repeated([*spellings, *dict.fromkeys(self.missing)]):
                return f"has {twice!r} twice among its levels and missing codes"
        return None


class Dictionary(Struct, frozen=True, forbid_unknown_fields=True):
    """A study's variables. `fedpc_sites.read_dictionary` reads one from a table.

    >>> age = Entry("age", "continuous", label="Age at entry", unit="years", tier=1)
    >>> agreed = Dictionary((age, Entry("died", "binary", levels=("no", "yes"), tier=2)))
    >>> agreed.labels, agreed.units
    ({'age': 'Age at entry'}, {'age': 'years'})
    >>> agreed.knowledge(["age", "died"]).tiers
    [['age'], ['died']]
    """

    variables: Annotated[tuple[Entry, ...], Meta(max_length=10_000)]

    def __post_init__(self) -> None:
        if not self.variables:
            raise InputError("it lists no variables")
        if twice := _repeated(loose_key(entry.name) for entry in self.variables):
            raise InputError(f"it lists {twice!r} twice (case and spacing do not count)")
        single = (it.role for it in self.variables if not it.is_variable and not it.events)
        if twice := _repeated(single):
            raise InputError(f"it gives two variables the role {twice}")
        binary = {loose_key(it.name) for it in self.variables if it.kind == "binary"}
        for event in (event for entry in self.variables for event in entry.events):
            if loose_key(event) not in binary:
                raise InputError(f"it has a follow-up of {event!r}, which is no binary variable")

    @property
    def labels(self) -> dict[str, str]:
        return {entry.name: entry.label for entry in self.variables if entry.label}

    @property
    def units(self) -> dict[str, str]:
        return {entry.name: entry.unit for entry in self.variables if entry.unit}

    def knowledge(
        self, variables: Sequence[str], known: "Knowledge | None" = None
    ) -> "Knowledge | None":
        """Add the tiers of those `variables` that have one to what is otherwise `known`."""
        from dataclasses import replace

        from fedpc.knowledge.background import Knowledge

        tier_of = {loose_key(entry.name): entry.tier for entry in self.variables}
        members: dict[int, list[str]] = {}
        for name in variables:
            if (tier := tier_of.get(loose_key(name))) is not None:
                members.setdefault(tier, []).append(name)
        tiers = [members[tier] for tier in sorted(members)]
        if len(tiers) < 2:
            return known
        if known is None or not known.tiers:
            return replace(known or Knowledge(), tiers=tiers)
        # Two sets of tiers need not make one order, but the edges that each forbids add up.
        backwards = [
            pair for early, late in combinations(tiers, 2) for pair in product(late, early)
        ]
        return replace(known, forbidden=[*known.forbidden, *backwards])


def _repeated(items: Iterable[str]) -> str | None:
    seen = set()
    for item in items:
        if item in seen:
            return item
        seen.add(item)
    return None
