"""How often the tests reject true nulls once sites are combined, and how often they find effects.

A design is tried in cells: 1, 8 and 30 sites, for each of its layouts. A cell is drawn until its
rate is a standard error away from 8%, or four times, and its draws are pooled.
"""

import math
import zlib
from argparse import Namespace
from collections import defaultdict
from collections.abc import Mapping
from itertools import product
from typing import NamedTuple

import numpy as np

from benchmarks.collected import COLLECTED, Collected
from benchmarks.nulls import BREAKING, DESIGNS, Design, Rng, as_sample
from benchmarks.support import print_table, run_parts
from fedpc.base.arrays import Bools, Floats
from fedpc.queries.batches import Queries
from fedpc.queries.replies import merged
from fedpc.questions.signed import Signed
from fedpc.questions.test import Independence
from fedpc_sites.boundary.messages import Description, Request
from fedpc_sites.boundary.policy import Policy
from fedpc_sites.design.sample import Sample
from fedpc_sites.site import Site

ALPHA, BAR = 0.05, 0.08
SITES = (1, 8, 30)
# The rows of each site, and the variables given.
_ROWS, _GIVEN = (100, 500, 2000), (0, 1, 3)
_COLLECTED_LAYOUTS = tuple(product((200, 800), (0, 2)))
COMBINERS = ("fisher", "signed")
# So many columns like x, and as many like y. Like-numbered ones depend on each other.
PAIRS = 20
_COLLECTED_PAIRS = 140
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


def draw(
    design: Design | Collected, rows: int, given: int, rng: Rng
) -> tuple[Sample, Queries, Bools]:
    """Return a sample, the queries to ask of it, and which of those are false."""
    if isinstance(design, Design):
        pairs, effect = PAIRS, min(design.strength / math.sqrt(rows), 0.7)
        x, y = np.divmod(np.arange(pairs**2), pairs)
        sample, joined = as_sample(design.draw(rows, given, pairs, effect, rng)), x == y
    else:
        x = y = np.arange(pairs := _COLLECTED_PAIRS)
        joined = x < PAIRS
        sample = design(rows, given, joined * (-1) ** x * 2.5 / math.sqrt(rows), rng)
    z = range(2 * pairs, 2 * pairs + given)
    return sample, Queries.of((a, pairs + b, z) for a, b in zip(x, y, strict=True)), joined


def draw_cells(
    design: Design | Collected,
    test: str,
    rows: int,
    given: int,
    rng: Rng,
    sites: tuple[int, ...] = SITES,
) -> dict[tuple[str, int], Cell]:
    """Draw sites once, and combine them in groups of each size, by each combiner."""
    questions = {"fisher": Independence(test=test), "signed": Signed(test=test)}
    answers, policy = defaultdict(list), Policy.unrestricted()
    for _ in range(max(sites)):
        sample, queries, joined = draw(design, rows, given, rng)
        site = Site(Description((), 1, rows), [sample], policy)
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


def _pooled(cells: list[Cell]) -> Cell:
    nulls, effects, abstentions = zip(*cells, strict=True)
    return Cell(np.concatenate(nulls), np.concatenate(effects), float(np.mean(abstentions)))


def _settled_cells(
    design: Design | Collected, test: str, rows: int, given: int, rng: Rng, most: int
) -> dict[tuple[str, int], Cell]:
    draws = defaultdict(list)
    for _ in range(most):
        for key, cell in draw_cells(design, test, rows, given, rng).items():
            draws[key].append(cell)
        cells = {key: _pooled(drawn) for key, drawn in draws.items()}
        if all(cell.is_settled for cell in cells.values()):
            break
    return cells


def _row(name: str, design: Design | Collected, options: Namespace) -> list[str]:
    cells = {}
    layouts = tuple(product(options.rows, _GIVEN))
    layouts = layouts if isinstance(design, Design) else _COLLECTED_LAYOUTS
    for rows, given in layouts[: 2 if options.quick else None]:
        rng = np.random.default_rng([options.seed, zlib.crc32(name.encode()), rows, given])
        drawn = _settled_cells(design, options.test, rows, given, rng, _MOST_DRAWS)
        cells |= {(*key, rows, given): cell for key, cell in drawn.items()}
    row = [name]
    for combine in COMBINERS:
        own = {key[1:]: cell for key, cell in cells.items() if key[0] == combine}
        worst = max(own, key=lambda key: own[key].size)
        place = f" ({', '.join(map(str, worst))})" * (own[worst].size > BAR)
        power = np.mean([rejected(cell.effects) for key, cell in own.items() if key[0] == 8])
        mean = np.mean([cell.size for cell in own.values()])
        row += [f"{100 * mean:.1f}", f"{100 * own[worst].size:.1f}{place}", f"{100 * power:.0f}"]
    return [*row, f"{100 * np.mean([cell.abstentions for cell in cells.values()]):.0f}"]


def _table(designs: Mapping[str, Design | Collected], options: Namespace) -> None:
    chosen = [name for name in designs if not options.only or name in options.only]
    figures = (f"{combine}: {it}" for combine in COMBINERS for it in ("mean", "worst", "power"))
    rows = (_row(name, designs[name], options) for name in chosen)
    print_table([options.test, *figures, "abstain"], rows)


def shapes(options: Namespace) -> None:
    """Percentages. A worst cell above 8 is named by its sites, rows and given variables."""
    _table(DESIGNS, options)


def collected(options: Namespace) -> None:
    """The same for clusters, weights, follow-up, drop-out, series and imputations."""
    _table(COLLECTED, options)


def breaking(options: Namespace) -> None:
    """The same beyond the test's assumptions."""
    _table(BREAKING, options)


if __name__ == "__main__":
    run_parts(
        __doc__,
        shapes,
        collected,
        breaking,
        test={"default": "auto"},
        rows={"type": int, "nargs": "+", "default": _ROWS, "help": "at each site"},
        seed={"type": int, "default": 2026},
        only={"action": "append", "help": "the name of a design; may be repeated"},
    )
