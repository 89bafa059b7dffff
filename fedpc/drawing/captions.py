"""An effect in words and figures, as forest plots and the report's tables give it."""

import math

from fedpc.base.p_values import stated
from fedpc.pooling.edge_evidence import spread
from fedpc.records.effects import RATIOS, Effect
from fedpc.records.record import Record

# Beyond these, an exponent is easier to read.
_MOST_DECIMALS = 6
# Beyond this an odds ratio says only that a fit ran away.
_LARGEST_LOG_ODDS = 10


def decimals(effect: Effect) -> int:
    """Return how many decimals show the width of the narrowest interval to two digits."""
    ends = [(it.low, it.high) for it in effect.sites] + [(effect.low, effect.high)]
    widths = [high - low for low, high in ends if low is not None and high is not None]
    return _for_two_digits(min(filter(None, widths), default=effect.estimate or 1))


def number(value: float | None, digits: int | None) -> str:
    """Write so many decimals, or one significant digit where those would all be 0."""
    if value is None:
        return "?"
    if digits is None:
        text = f"{value + 0.0:,g}"
    elif value and not round(value, digits):
        text = f"{value:.1g}"
    elif digits > _MOST_DECIMALS:
        text = f"{value:.3g}"
    else:
        text = f"{value + 0.0:,.{digits}f}"
    return text.replace("-", "\N{MINUS SIGN}")


def is_ratio(effect: Effect) -> bool:
    """Tell whether a paper would give the exponential of the estimate."""
    shown = [effect.low, effect.high, *(site.estimate or 0 for site in effect.sites)]
    return effect.scale in RATIOS and max(map(abs, shown)) < _LARGEST_LOG_ODDS


def ratio(log: float | None, digits: int) -> str:
    """Write a ratio to the precision that its logarithm has with so many decimals."""
    if log is None:
        return "?"
    if abs(log) > _LARGEST_LOG_ODDS:
        return "∞" if log > 0 else "0"
    return number(math.exp(log), max(max(digits, 2) - int(log / math.log(10)), 0))


def signed_number(value: float, digits: int) -> str:
    return "+" * (value > 0) + number(value, digits)


def signed_estimate(effect: Effect) -> str:
    """Write an estimate with its sign, briefly enough for an edge."""
    digits = min(decimals(effect), _for_two_digits(effect.estimate or 1))
    return signed_number(effect.estimate, digits)


def in_units(result: Record, effect: Effect, *, as_ratio: bool = False) -> str:
    """Name an effect's scale, with the variables' labels and units where they are known."""
    x, y = (_with_unit(result, name) for name in (effect.x, effect.y))
    is_category = any(site.variables.get(effect.x) == "discrete" for site in result.sites)
    per = f"per {'level' if is_category else 'unit'} of {x}"
    if effect.level:
        per = f"for {x}, {effect.level}"
    elif result.settings.get("effects") == "standardised":
        per = f"per standard deviation of {x}"
    if as_ratio:
        return f"{RATIOS[effect.scale].capitalize()} of {y} {per}"
    return {
        "slope": f"{y} {per}",
        "log odds": f"Log odds of {y} {per}",
        "log hazard": f"Log hazard of {y} {per}",
        "standardised": "Standardised effect",
        "partial correlation": "Mean partial correlation",
        "difference": "Difference",
    }[effect.scale]


def has_i2(result: Record, effect: Effect) -> bool:
    """Tell whether I² says anything. With subjects as the unit, it compares sites."""
    if effect.common:
        return effect.heterogeneity_q is not None
    by_subject = result.settings.get("combine") == "subjects"
    return (len(result.sites) if by_subject else effect.samples) > 1


def remarks(result: Record, effect: Effect) -> str:
    """Give the spread, and the checks that failed."""
    parts = [spread(effect, with_i2=has_i2(result, effect))]
    if effect.differs:
        parts.append(f"the sites differ (q {stated(effect.heterogeneity_q or 0)})")
    if effect.changes:
        parts.append(f"the ratio changes with time (q {stated(effect.proportional_q or 0)})")
    return "; ".join(filter(None, parts))


def _for_two_digits(value: float) -> int:
    return max(1 - math.floor(math.log10(abs(value))), 0)


def _with_unit(result: Record, name: str) -> str:
    label, unit = result.labels.get(name) or name, result.units.get(name)
    return f"{label} ({unit})" if unit else label
