"""How the samples code an exposure and an outcome, and whether their coefficients compare."""

from typing import NamedTuple, Self

from fedpc.questions.effect import CODINGS
from fedpc.replies import Reply

# Counts are sums of shares, and may have travelled in fixed point.
_ROUNDING = 1e-3


class Coding(NamedTuple):
    """Whether any sample codes a variable in each of the `CODINGS`, or as a measurement."""

    name: str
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


class Codings(NamedTuple):
    """The codings of the exposure and of the outcome."""

    x: Coding
    y: Coding

    @classmethod
    def of(cls, x: str, y: str, total: Reply, at: int) -> Self:
        """Read them from the total reply to one query."""

        def coding(name: str, role: str) -> Coding:
            counts = [total.values[f"{role}_{coding}"][at] for coding in CODINGS]
            counts.append(total.samples[at] - sum(counts))
            return Coding(name, *(bool(count > _ROUNDING) for count in counts))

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

    @property
    def units(self) -> str:
        """What one unit of a discrete variable is, in sentences."""
        steps = [f"{it.name} counts in steps of its codes." for it in self if it.stepped]
        labels = [
            f"Of the two labels of {it.name}, the later in the alphabet counts as 1."
            for it in self
            if it.labelled
        ]
        return " ".join(steps + labels)
