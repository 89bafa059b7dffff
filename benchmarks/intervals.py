"""How often the intervals of effects cover the truth, for each design.

A draw has 20 sites of 5 samples, and each sample holds a batch of repeats side by side. Smaller
studies are parts of that draw, so they share its fits.
"""

import argparse
import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import expit, logit
from threadpoolctl import threadpool_limits

from benchmarks.nulls import Rng, as_sample
from benchmarks.support import print_table, run_parts
from fedpc.base.arrays import Floats
from fedpc.effects.meta_analysis import Wanted
from fedpc.effects.regressions import regress
from fedpc.queries.replies import Replies, merged
from fedpc.questions.effect import EffectSize
from fedpc_sites.boundary.gate import Gate
from fedpc_sites.boundary.messages import Description, Request, Traits
from fedpc_sites.boundary.policy import Policy
from fedpc_sites.design.sample import Sample

EFFECT, TAU, BATCH = 0.4, 0.2, 20
SIZES = (4, 1), (4, 5), (20, 1), (20, 5)

# Takes each repeat's effect and the rows. The sample holds all x, all y, all z, and any others.
Design = Callable[[Floats, int, Rng], Sample]


def _exposures(rows: int, rng: Rng, share: float = 0.3) -> tuple[Floats, Floats]:
    z = rng.normal(size=(BATCH, rows))
    return 1.0 * (rng.random(z.shape) < expit(logit(share) + z / 2)), z


def linear(effect: Floats, rows: int, rng: Rng, if_exposed: float = 1) -> Sample:
    x, z = _exposures(rows, rng)
    return as_sample(np.vstack([x, rng.normal(effect * x + z / 2, if_exposed**x), z]))


def skewed(effect: Floats, rows: int, rng: Rng) -> Sample:
    x, z = _exposures(rows, rng)
    return as_sample(np.vstack([x, effect * x + z / 2 + rng.lognormal(size=x.shape) / 2, z]))


def binary(effect: Floats, rows: int, rng: Rng, risk: float = 0.3, skew: bool = False) -> Sample:
    x, z = _exposures(rows, rng)
    x = rng.lognormal(z / 4, 0.7) if skew else x
    ill = rng.random(x.shape) < expit(logit(risk) + effect * x + z / 2)
    return as_sample(np.vstack([x, ill, z]))


def schools(effect: Floats, rows: int, rng: Rng) -> Sample:
    """Classes of ten are randomised, and share a third of the noise."""
    unit, z = np.arange(rows) // 10, rng.normal(size=(BATCH, rows))
    x = rng.permuted(np.tile(np.arange(unit[-1] + 1) % 2, (BATCH, 1)), axis=1)[:, unit]
    y = rng.normal(effect * x + z / 2 + 0.7 * rng.normal(size=x.shape)[:, unit])
    return replace(as_sample(np.vstack([x, y, z])), units=unit)


def survey(effect: Floats, rows: int, rng: Rng) -> Sample:
    """A fifth of the people, in whom the effect is larger, make half of the sample."""
    (x, z), keen = _exposures(rows, rng), rng.random(rows) < 0.5
    y = rng.normal((effect + np.where(keen, 0.8, -0.2)) * x + z / 2)
    return replace(as_sample(np.vstack([x, y, z])), weights=np.where(keen, 0.4, 1.6))


def imputed(effect: Floats, rows: int, rng: Rng) -> Sample:
    """A quarter of y is drawn five times from its posterior."""
    sample, seen = linear(effect, rows, rng), rows * 3 // 4
    x, y, z = np.split(sample.values, 3)
    design = np.stack([np.ones_like(x), x, z], axis=2)
    inverse = np.linalg.pinv(design[:, :seen])
    fitted = (design[:, :seen] @ inverse @ y[:, :seen, None])[..., 0]
    tables, squares = [], np.square(y[:, :seen] - fitted).sum(axis=1, keepdims=True)
    for _ in range(5):
        noise = rng.normal(size=y.shape) * np.sqrt(squares / rng.chisquare(seen - 3, (BATCH, 1)))
        drawn = (design @ (inverse @ (y + noise)[:, :seen, None]))[..., 0] + noise
        tables.append(np.vstack([x, np.where(np.arange(rows) < seen, y, drawn), z]))
    return replace(sample, values=tables[0], imputations=tuple(tables[1:]))


def drop_out(effect: Floats, rows: int, rng: Rng) -> Sample:
    """A third lack y, mostly those with a high earlier measurement, which x also raises."""
    x, y, z = np.split(linear(effect, rows, rng).values, 3)
    earlier = rng.normal(x + y)
    y = np.where(rng.random(y.shape) < expit(0.8 * earlier - 1.3), np.nan, y)
    return as_sample(np.vstack([x, y, z, earlier]))


def follow_up(effect: Floats, rows: int, rng: Rng) -> Sample:
    x, z = _exposures(rows, rng)
    waits, watched = rng.exponential(np.exp(-effect * x - z / 2)), rng.uniform(0, 1 + x)
    sample = as_sample(np.vstack([x, waits < watched, z]))
    return replace(sample, follow_up=dict(enumerate(np.minimum(waits, watched), BATCH)))


DESIGNS: dict[str, Design] = {
    "normal": linear,
    "twice the noise if exposed": partial(linear, if_exposed=2),
    "log-normal noise": skewed,
    "binary, 30%": binary,
    "binary, 2%": partial(binary, risk=0.02),
    "binary, 2%, skewed exposure": partial(binary, risk=0.01, skew=True),
    "randomised classes": schools,
    "survey weights": survey,
    "imputations": imputed,
    "drop-out": drop_out,
    "follow-up": follow_up,
}


class Sums:
    """Sites of which only the total is seen, as under masks."""

    test_name, dictionary = "auto", None

    def __init__(self, sites: list[list[Sample]]) -> None:
        self.tabulated, self._sites = sites[0][0].discrete, sites
        self.variables = tuple(map(str, range(len(self.tabulated))))
        described = Description((), 1, 0, tests={"auto": Traits()})
        self._gate = Gate(Policy.unrestricted(), described, sites[0])

    def offers(self, question: str) -> bool:
        return True

    def inquire(self, question, queries) -> Replies:
        replies = (self._gate.answer(Request(question, queries), it) for it in self._sites)
        return Replies(merged(replies, question.fields), {}, np.zeros(len(queries), bool))


def covered(design: Design, tau: float, draws: int, seed: int, parts: int, sizes=SIZES) -> dict:
    """Return for each size the shares of common and of random-effects intervals that cover."""
    rng, found = np.random.default_rng(seed), defaultdict(list)
    wanted = [
        Wanted(f"{at}", f"{BATCH + at}", [f"{2 * BATCH + at}"], "total") for at in range(BATCH)
    ]
    most_sites, most_samples = np.max(sizes, axis=0)
    for _ in range(draws):
        effects = rng.normal(EFFECT, tau, (most_sites, BATCH, 1))
        drawn = [
            [design(it, rng.integers(150, 450), rng) for _ in range(most_samples)] for it in effects
        ]
        for sites, samples in sizes:
            for part in range(min(parts, most_sites // sites * most_samples // samples)):
                first, own = (part * sites, 0) if sites < most_sites else (0, part * samples)
                study = Sums([site[own : own + samples] for site in drawn[first : first + sites]])
                found[sites, samples] += [
                    [it.low <= EFFECT <= it.high for it in (effect.common, effect)]
                    for _, effect, *_ in regress(study, wanted, EffectSize())
                    if effect
                ]
    return {size: np.mean(hits, axis=0) for size, hits in found.items()}


def coverage(options: argparse.Namespace) -> None:
    """A cell has the common interval if sites agree, and the mean's if they agree and if not."""
    draws = 1 if options.quick else options.draws

    def rows():
        for name, design in DESIGNS.items():
            if re.search(options.design, name):
                alike, apart = (
                    covered(design, tau, draws, options.seed, options.parts_each)
                    for tau in (0, TAU)
                )
                shares = ((*alike[size], apart[size][1]) for size in SIZES)
                yield name, *(", ".join(f"{100 * it:.0f}" for it in cell) for cell in shares)

    print_table(["design", *(f"{sites} sites x {samples}" for sites, samples in SIZES)], rows())


if __name__ == "__main__":
    with threadpool_limits(1):
        numbers = {"seed": 0, "draws": 15, "parts_each": 5}
        run_parts(
            __doc__,
            coverage,
            design={"default": ""},
            **{name: {"type": int, "default": it} for name, it in numbers.items()},
        )
