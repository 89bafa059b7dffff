"""An estimated effect, as results store it."""

from typing import Literal

from msgspec import Struct

Scale = Literal["slope", "log odds", "standardised", "partial correlation", "difference"]
Kind = Literal["direct", "total", "association", "none"]


class SiteEffect(Struct):
    """One site's own estimate and 95% interval, or its `reason` for having none.

    `weight` is the site's share of the pooled estimate, from 0 to 1.
    """

    name: str
    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    weight: float = 0.0
    samples: int = 0
    reason: str | None = None


class Effect(Struct, kw_only=True):
    """How much `y` changes with `x` when `given` is held fixed: a random-effects estimate.

    Attributes:
        low: With `high`, a 95% interval for the mean effect over samples.
        i2: The share of the samples' spread that chance does not explain, from 0 to 1.
        tau2: The variance of the true effect between samples.
        samples: How many samples answered. With one, `i2` and `tau2` are 0 and say nothing.
        kind: "direct" or "total" if the graph makes this a causal effect, "none" if the graph
            leaves no path from `x` to `y`, and otherwise "association".
        meaning: The same in a sentence, with what the estimate is adjusted for.
        one_stage: Events were few, so this is one logistic fit to all samples, each with its own
            intercept and covariate slopes.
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

    def __str__(self) -> str:
        return f"{self.scale} {self.estimate:+.3g} (95% interval {self.low:.3g} to {self.high:.3g})"
