"""An estimated effect, as results store it."""

from typing import Literal

from msgspec import Struct

Scale = Literal[
    "slope", "log odds", "log hazard", "standardised", "partial correlation", "difference"
]
Kind = Literal["direct", "total", "association", "none"]
# What the exponential of an estimate is called.
RATIOS = {"log odds": "odds ratio", "log hazard": "hazard ratio"}
# The false discovery rate at which an assumption of the effects is taken to fail.
CHECK_LEVEL = 0.05


class Interval(Struct):
    """An estimate and its 95% interval."""

    estimate: float
    low: float
    high: float


class SiteEffect(Struct):
    """One site's own estimate and 95% interval, or its `reason` for having none.

    `weight` is the site's share of the pooled estimate, from 0 to 1. A site stands `apart` if the
    sites differ, and most agree once it and its like are left out. `rows` is rounded down.
    """

    name: str
    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    weight: float = 0.0
    samples: int = 0
    reason: str | None = None
    apart: bool = False
    rows: int = 0


class Effect(Struct, kw_only=True):
    """How much `y` changes with `x` when `given` is held fixed: a random-effects estimate.

    Attributes:
        low: With `high`, a 95% interval for the mean effect over sites such as these.
        common: The estimate if all sites share one effect.
        prediction: Where the effect at a new site would lie. It takes three sites.
        i2: The share of the sites' spread that chance does not explain, from 0 to 1.
        tau2: The variance of the true effect between sites.
        heterogeneity_q: The p-value of the test that sites share one effect, adjusted for the
            false discovery rate over all effects. None with one site.
        proportional_q: The same for the test that a hazard ratio is constant in time.
        samples: How many samples answered.
        level: The two levels of a category `x` that are compared, in words.
        levels: Each level of a category against the first. The effect itself is then the trend
            over numbered levels, or the clearest of these.
        kind: "direct" or "total" if the graph makes this a causal effect, "none" if the graph
            leaves no path from `x` to `y`, and otherwise "association".
        meaning: The same in a sentence, with what the estimate is adjusted for.
        one_stage: Events were few, so this is one fit to all samples, each with its own
            baseline and covariate slopes.
        sites: Each site's own. Empty where sites answer under masks.
        prevalence: With subjects as the unit, the estimated share of them that have the edge.
        q: For a contrast, the p-value adjusted for the false discovery rate.
    """

    x: str
    y: str
    estimate: float
    low: float
    high: float
    scale: Scale
    i2: float = 0.0
    tau2: float = 0.0
    samples: int = 0
    given: list[str] = []
    kind: Kind = "association"
    meaning: str = ""
    one_stage: bool = False
    sites: list[SiteEffect] = []
    prevalence: float | None = None
    q: float | None = None
    common: Interval | None = None
    prediction: Interval | None = None
    heterogeneity_q: float | None = None
    proportional_q: float | None = None
    level: str | None = None
    levels: list["Effect"] = []

    @property
    def differs(self) -> bool:
        """Whether the sites' effects differ by more than chance."""
        return self.heterogeneity_q is not None and self.heterogeneity_q < CHECK_LEVEL

    @property
    def changes(self) -> bool:
        """Whether the hazard ratio changes with time by more than chance."""
        return self.proportional_q is not None and self.proportional_q < CHECK_LEVEL

    @property
    def apart(self) -> list[str]:
        return [site.name for site in self.sites if site.apart]

    @property
    def has_direction(self) -> bool:
        """Whether its sign holds for `x` as a whole, which a category in no order cannot have."""
        return self.level is None

    @property
    def each(self) -> list["Effect"]:
        """The effect and those of its levels, each once."""
        return self.levels if self.level and self.levels else [self, *self.levels]

    def __str__(self) -> str:
        text = f"{self.scale} {self.estimate:+.3g} (95% interval {self.low:.3g} to {self.high:.3g})"
        if (it := self.common) and self.heterogeneity_q is not None:
            text += f", common {it.estimate:+.3g} ({it.low:.3g} to {it.high:.3g})"
        return text + f" for {self.x} {self.level}" * bool(self.level)
