"""How often the tests reject true nulls once sites are combined, and how often they find effects.

A design of `nulls` is tried in cells: 1, 8 and 30 sites, for each of the `LAYOUTS`. A cell is
drawn until its rate is a standard error away from 8%, or four times, and its draws are pooled.
"""

import math
import zlib
from argparse import Namespace
from collections import defaultdict
from collections.abc import Mapping
from itertools import product
from typing import NamedTuple

import numpy as np

from benchmarks.nulls import BREAKING, DESIGNS, Design, Rng
from benchmarks.support import print_table, run_parts
from fedpc.base.arrays import Floats
from fedpc.queries.batches import Queries
from fedpc.queries.replies import merged
from fedpc.questions.signed import Signed
from fedpc.questions.test import Independence
from fedpc_sites.boundary.messages import Description, Request
from fedpc_sites.boundary.policy import Policy
from fedpc_sites.design.sample import Sample
from fedpc_sites.reading.kinds import variable_of
from fedpc_sites.site import Site

ALPHA, BAR = 0.05, 0.08
SITES = (1, 8, 30)
# The rows of each site, and the variables given.
LAYOUTS = tuple(product((100, 500, 5000), (0, 1, 3)))
COMBINERS = ("fisher", "signed")
# So many columns like x, and as many like y. Like-numbered ones depend on each other.
PAIRS = 20
_MOST_DRAWS = 4


class Cell(NamedTuple):
    """The combined log p-values of nulls and of effects, and the share of sites that abstained."""

    nulls: Floats
    effects: Floats
    abstentions: float

    @property
    def size(self) -> float:
        """The share of nulls rejected among those that got an answer."""
        answered = self.nulls[~np.isnan(self.nulls)]
        return rejected(answered) if len(answered) else 0.0

    @property
    def is_settled(self) -> bool:
        answered = max(np.count_nonzero(~np.isnan(self.nulls)), 1)
        return abs(self.size - BAR) > math.sqrt(BAR * (1 - BAR) / answered)


def rejected(log_p: Floats) -> float:
    return float(np.mean(log_p < math.log(ALPHA)))


def draw_cells(
    design: Design, test: str, rows: int, given: int, rng: Rng, sites: tuple[int, ...] = SITES
) -> dict[tuple[str, int], Cell]:
    """Draw sites once, and combine them in groups of each size, by each combiner."""
    effect, z = min(design.strength / math.sqrt(rows), 0.7), range(2 * PAIRS, 2 * PAIRS + given)
    queries = Queries.of((x, PAIRS + y, z) for x, y in product(range(PAIRS), repeat=2))
    joined = queries.y - queries.x == PAIRS
    questions = {"fisher": Independence(test=test), "signed": Signed(test=test)}
    answers = defaultdict(list)
    for _ in range(max(sites)):
        samples = [_sample(design.draw(rows, given, PAIRS, effect, rng))]
        policy = Policy(questions=("test", "signed"), tests=(test,), min_subjects=0)
        site = Site(Description((), 1, rows), samples, policy)
        for combine, question in questions.items():
            answers[combine].append(site.answer(Request(question, queries)))
    cells = {}
    for (combine, replies), size in product(answers.items(), sites):
        question = questions[combine]
        groups = (replies[at : at + size] for at in range(0, len(replies) - size + 1, size))
        log_p = np.array([question.finish(merged(group, question.fields)) for group in groups])
        abstentions = 1 - float(np.mean([reply.samples for reply in replies]))
        cells[combine, size] = Cell(
            log_p[:, ~joined].ravel(), log_p[:, joined].ravel(), abstentions
        )
    return cells


def _sample(values: Floats) -> Sample:
    """Give the columns the kinds that reading would give them."""
    kinds = np.array([variable_of("", [column], True, None).kind for column in values])
    return Sample.of(values, kinds == "discrete", np.ones(len(values), bool))


def _pooled(cells: list[Cell]) -> Cell:
    nulls, effects, abstentions = zip(*cells, strict=True)
    return Cell(np.concatenate(nulls), np.concatenate(effects), float(np.mean(abstentions)))


def _settled_cells(
    design: Design, test: str, rows: int, given: int, rng: Rng, most: int
) -> dict[tuple[str, int], Cell]:
    draws = defaultdict(list)
    for _ in range(most):
        for key, cell in draw_cells(design, test, rows, given, rng).items():
            draws[key].append(cell)
        cells = {key: _pooled(drawn) for key, drawn in draws.items()}
        if all(cell.is_settled for cell in cells.values()):
            break
    return cells


def _row(name: str, design: Design, test: str, options: Namespace) -> list[str]:
    cells = {}
    # Beyond its assumptions, a test need only be shown to fail.
    most = _MOST_DRAWS if name in DESIGNS and (design.linear or test != "auto") else 1
    for rows, given in LAYOUTS[: 2 if options.quick else None]:
        rng = np.random.default_rng([options.seed, zlib.crc32(name.encode()), rows, given])
        for key, cell in _settled_cells(design, test, rows, given, rng, most).items():
            cells[*key, rows, given] = cell
    row = [name]
    for combine in COMBINERS:
        own = {key[1:]: cell for key, cell in cells.items() if key[0] == combine}
        worst = max(own, key=lambda key: own[key].size)
        place = f" ({', '.join(map(str, worst))})" * (own[worst].size > BAR)
        power = np.mean([rejected(cell.effects) for key, cell in own.items() if key[0] == 8])
        mean = np.mean([cell.size for cell in own.values()])
        row += [f"{100 * mean:.1f}", f"{100 * own[worst].size:.1f}{place}", f"{100 * power:.0f}"]
    return [*row, f"{100 * np.mean([cell.abstentions for cell in cells.values()]):.0f}"]


def _table(designs: Mapping[str, Design], test: str, options: Namespace) -> None:
    chosen = [name for name in designs if not options.only or name in options.only]
    figures = (f"{combine}: {it}" for combine in COMBINERS for it in ("mean", "worst", "power"))
    rows = (_row(name, designs[name], test, options) for name in chosen)
    print_table([test, *figures, "abstain"], rows)


def auto(options: Namespace) -> None:
    """Percentages. A worst cell above 8 is named by its sites, rows and given variables."""
    _table(DESIGNS, "auto", options)


def flexible(options: Namespace) -> None:
    """The same. Tables of categories get the test of `auto`, so they are left out."""
    others = {name: design for name, design in DESIGNS.items() if not name.endswith("strata")}
    _table(others | BREAKING, "flexible", options)


if __name__ == "__main__":
    run_parts(
        __doc__,
        auto,
        flexible,
        seed={"type": int, "default": 2026},
        only={"action": "append", "help": "the name of a design; may be repeated"},
    )
