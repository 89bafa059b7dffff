"""How the samples code an exposure and an outcome, and whether their coefficients compare."""

from collections.abc import Mapping
from typing import NamedTuple, Self

from fedpc.base.names import loose_key
from fedpc.knowledge.dictionary import Entry
from fedpc.queries.replies import Reply
from fedpc.questions.effect import CODINGS
from fedpc.records.effects import Scale

# Counts are sums of shares, and may have travelled in fixed point.
_ROUNDING = 1e-3


class Coding(NamedTuple):
    """Whether any sample codes a variable in each of the `CODINGS`, or as a measurement.

    `entry` is what the study's dictionary says of it.
    """

    name: str
    entry: Entry | None
    binary: bool
    labelled: bool
    stepped: bool
    nominal: bool
    continuous: bool

    @property
    def two_valued(self) -> bool:
        return self.binary or self.labelled

    @property
    def mixed(self) -> bool:
        """It has two values in some samples, and more in others."""
        return self.two_valued and (self.stepped or self.continuous)

    @property
    def unit(self) -> str | None:
        """What an increase of one is, as the end of a sentence that starts with the name."""
        if self.entry and self.entry.kind != "nominal" and (levels := self.entry.levels):
            if len(levels) == 2:
                return f"is {levels[1]!r} against {levels[0]!r}"
            return f"counts in steps from {levels[0]!r} to {levels[-1]!r}"
        if self.entry and self.entry.unit:
            return f"is in {self.entry.unit}"
        if self.labelled:
            return "is the later label in the alphabet against the earlier"
        return "counts in steps of its codes" if self.stepped else None


class Codings(NamedTuple):
    """The codings of the exposure and of the outcome."""

    x: Coding
    y: Coding

    @classmethod
    def of(cls, x: str, y: str, total: Reply, at: int, entries: Mapping[str, Entry]) -> Self:
        """Read them from the total reply to one query, and `entries` by their `loose_key`."""

        def coding(name: str, role: str) -> Coding:
            counts = [total.values[f"{role}_{coding}"][at] for coding in CODINGS]
            counts.append(total.samples[at] - sum(counts))
            entry = entries.get(loose_key(name))
            seen = Coding(name, entry, *(bool(count > _ROUNDING) for count in counts))
            if entry and len(entry.levels) > 2:
                # Each sample may have only two of the levels, and not the same two.
                return seen._replace(stepped=True, nominal=entry.kind == "nominal")
            return seen

        return cls(coding(x, "x"), coding(y, "y"))

    @property
    def obstacle(self) -> str | None:
        """Why no one number can stand for the effect, if that is so."""
        for coding in self:
            if coding.nominal:
                return (
                    f"{coding.name!r} has more than two categories and no order, so no one slope "
                    "describes it. Give the order in a dictionary, or a 0/1 column for the "
                    "contrast that you want"
                )
            if coding.labelled and coding.mixed:
                return f"{coding.name!r} has two labels at some sites, and more values at others"
        return None

    def units(self, scale: Scale) -> str:
        """Say what an increase of one is. Standardised, only a category's direction is left."""
        told = [it for it in self if it.unit and not (scale == "standardised" and it.continuous)]
        clauses = [f"{it.name} {it.unit}" for it in told]
        if scale == "log odds" and self.y not in told:
            clauses.append(f"the higher code of {self.y.name} is the event")
        return f"Here {'; '.join(clauses)}." if clauses else ""
