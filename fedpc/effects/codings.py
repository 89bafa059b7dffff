"""How the samples code an exposure and an outcome, and whether their coefficients compare."""

from collections.abc import Mapping
from typing import NamedTuple, Self

from fedpc.base.names import loose_key, natural_key
from fedpc.knowledge.dictionary import Entry
from fedpc.queries.replies import Reply
from fedpc.questions.effect import CODINGS, EffectSize
from fedpc.records.effects import Effect, Scale

# Counts are sums of shares, and may have travelled in fixed point.
_ROUNDING = 1e-3
_MOST_NUMBERED_LEVELS = 6


class Coding(NamedTuple):
    """Whether any sample codes a variable in each of the `CODINGS`, or as a measurement.

    Attributes:
        entry: What the study's dictionary says of it.
        samples: How many answered.
        levels: How many all samples have, under the same labels or codes. It is 0 if those differ,
            and None if the sites have not compared them.
    """

    name: str
    entry: Entry | None
    samples: int
    binary: bool
    labelled: bool
    stepped: bool
    nominal: bool
    timed: bool
    continuous: bool
    levels: int | None = None

    @classmethod
    def of(cls, name: str, entry: Entry | None, sums: Mapping[str, float], samples: int) -> Self:
        counts = [sums[coding] for coding in CODINGS]
        flags = (bool(count > _ROUNDING) for count in (*counts, samples - sum(counts)))
        seen = cls(name, entry, samples, *flags)
        if "levels" in sums and samples:
            total, squares = round(sums["checksum"]), round(sums["checksum_squared"])
            alike = bool(entry) or samples * squares == total**2
            seen = seen._replace(levels=round(sums["levels"] / samples) * alike)
        # Each sample may have only two of the levels, and not the same two.
        if entry and len(entry.levels) > 2:
            return seen._replace(stepped=True, nominal=entry.kind == "nominal")
        return seen._replace(nominal=seen.nominal or (seen.labelled and (seen.levels or 0) > 2))

    @property
    def two_valued(self) -> bool:
        return self.binary or self.labelled or self.timed

    @property
    def mixed(self) -> bool:
        """It has two values in some samples, and more in others."""
        return self.two_valued and (self.stepped or self.continuous) and not self.nominal

    @property
    def labels_unchecked(self) -> bool:
        return self.labelled and not self.entry and self.levels is None and self.samples > 1

    @property
    def contrasts(self) -> dict[tuple[int, int], str]:
        """The pairs of levels to compare, by their places at the sites, and each in words."""
        if self.entry and self.nominal and self.levels:
            reference, *others = self.entry.levels
            place = sorted(self.entry.levels, key=natural_key).index
            return {(place(it), place(reference)): f"{it!r} against {reference!r}" for it in others}
        # Numbered levels may be categories, which no slope describes.
        numbered = self.stepped and not self.entry and (self.levels or 0) <= _MOST_NUMBERED_LEVELS
        places = range(1, self.levels or 0) if self.nominal or numbered else ()
        order = " in alphabetical order" * self.nominal
        return {(place, 0): f"level {place + 1} against level 1{order}" for place in places}

    def unit(self, level: str | None = None) -> str | None:
        """Say what an increase of one is, as the end of a sentence that starts with the name."""
        if level:
            return f"is {level}" + ", in the order of their codes" * (not self.nominal)
        if self.entry and self.entry.kind != "nominal" and (levels := self.entry.levels):
            if len(levels) == 2:
                return f"is {levels[1]!r} against {levels[0]!r}"
            return f"counts in steps from {levels[0]!r} to {levels[-1]!r}"
        if self.entry and self.entry.unit:
            return f"is in {self.entry.unit}"
        if self.entry and self.labelled:
            return "is {1!r} against {0!r}".format(*sorted(self.entry.levels, key=natural_key))
        if self.labelled:
            return "is coded 0 and 1 in alphabetical order, as no = 0 and yes = 1"
        return "counts in steps of its codes" if self.stepped else None


class Codings(NamedTuple):
    """The codings of the exposure and of the outcome."""

    x: Coding
    y: Coding

    @classmethod
    def of(cls, x: str, y: str, total: Reply, at: int, entries: Mapping[str, Entry]) -> Self:
        """Read them from the total reply to one query, and `entries` by their `loose_key`."""

        def coding(name: str, role: str) -> Coding:
            sums = {key[2:]: it[at].item() for key, it in total.values.items() if key[:2] == role}
            return Coding.of(name, entries.get(loose_key(name)), sums, int(total.samples[at]))

        return cls(coding(x, "x_"), coding(y, "y_"))

    @property
    def needs_labels(self) -> bool:
        numbered = self.x.stepped and not self.x.entry
        return self.x.nominal or numbered or any(it.labels_unchecked for it in self)

    @property
    def obstacle(self) -> str | None:
        """Why no number can stand for the effect, if that is so."""
        if self.y.nominal:
            return (
                f"the outcome {self.y.name!r} has more than two categories and no order. Give the "
                "order in a dictionary, or a 0/1 column for the contrast that you want"
            )
        if self.x.nominal and self.x.levels is None:
            return (
                f"{self.x.name!r} has more than two categories, whose effects need every site to "
                "list `detail` in its `questions`"
            )
        for coding in self:
            if coding.labelled and coding.mixed:
                return f"{coding.name!r} has two labels at some sites, and more values at others"
            if (coding.labelled or coding.nominal) and coding.levels == 0:
                return (
                    f"{coding.name!r} does not have the same labels in all samples. List its "
                    "levels in a dictionary"
                )
        return None

    def scale(self, question: EffectSize) -> Scale:
        if self.y.timed:
            return "log hazard"
        if question.scale == "natural" and self.y.two_valued:
            return "log odds"
        return "standardised" if question.scale == "standardised" else "slope"

    def units(self, effect: Effect) -> str:
        """Say what an increase of one is. Standardised, only a category's direction is left."""
        units = {self.x: self.x.unit(effect.level), self.y: self.y.unit()}
        if effect.scale.startswith("log") and not units[self.y]:
            units[self.y] = "has its higher code as the event"
        standardised = effect.scale == "standardised"
        told = (it for it in self if units[it] and not (standardised and it.continuous))
        clauses = "; ".join(f"{it.name} {units[it]}" for it in told)
        return clauses and f"Here {clauses}."
