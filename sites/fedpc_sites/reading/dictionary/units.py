"""Units that convert whatever is measured. Others, as mg/dL to mmol/L, take a factor."""

from typing import NamedTuple, TypeVar

from fedpc.base.arrays import Floats
from fedpc.base.names import match_key

Amount = TypeVar("Amount", float, Floats)

# For each quantity: the spellings of a unit, the usual one first, and its size.
_QUANTITIES: list[dict[str, float]] = [
    {"kg kilogram kilograms": 1, "lb lbs pound pounds": 0.45359237, "g gram grams": 1e-3}
    | {"oz ounce ounces": 0.028349523125, "stone": 6.35029318, "mg": 1e-6},
    {"cm": 1, "m metre metres meter meters": 100, "inches inch in": 2.54, "mm": 0.1}
    | {"ft foot feet": 30.48},
    {"years year yr yrs y": 365.25, "months month mo": 30.4375, "weeks week wk": 7}
    | {"days day d": 1, "hours hour hr h": 1 / 24, "minutes minute min": 1 / 1440}
    | {"seconds second sec": 1 / 86400},
    {"mmHg": 1, "kPa": 7.500616},
    {"kcal": 4.184, "kJ": 1},
    {"L litre litres liter liters": 1, "mL": 1e-3},
    {"g/L mg/mL": 1, "g/dL": 10, "mg/dL": 1e-2, "mg/L μg/mL ug/mL": 1e-3, "μg/L ug/L ng/mL": 1e-6},
    {"mmol/L": 1, "μmol/L umol/L": 1e-3, "nmol/L": 1e-6},
    {"% percent": 1, "fraction proportion": 100},
    {"°C C degC Celsius": 1, "°F F degF Fahrenheit": 5 / 9},
]
_ZEROS = {"°F": 32}


class Unit(NamedTuple):
    """A unit of one quantity. `zero` is what it reads where the others read 0."""

    name: str
    quantity: int
    size: float
    zero: float

    def to(self, other: "Unit", amount: Amount) -> Amount:
        """Convert an amount.

        >>> round(unit("°F").to(unit("celsius"), 98.6), 6)
        37.0
        """
        return (amount - self.zero) * (self.size / other.size) + other.zero


_UNITS = {
    match_key(spelling): Unit(spellings[0], quantity, size, _ZEROS.get(spellings[0], 0))
    for quantity, sizes in enumerate(_QUANTITIES)
    for spellings, size in zip(map(str.split, sizes), sizes.values(), strict=True)
    for spelling in spellings
}


def unit(name: str) -> Unit | None:
    return _UNITS.get(match_key(name).replace(" ", ""))


def alternatives(name: str) -> list[Unit]:
    """Return the other units of the same quantity, the most usual first."""
    own = unit(name)
    units = dict.fromkeys(_UNITS.values())
    return [other for other in units if own and other.quantity == own.quantity and other != own]
