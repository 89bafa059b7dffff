"""A growing formula in a SAT solver, with a bound on the work that is spent on it.

The solver is MiniSat 2.2, through python-sat. A literal is a non-zero integer, and its negation
is minus that. MiniSat can stop after a number of propagations and go on later, which is how a time
limit holds inside a solve, and it leaves Ctrl-C to the caller.
"""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from pysat.solvers import MinisatGH

from fedpc.base.arrays import Bools, Ints
from fedpc.records.codes import Code
from fedpc.search.run import CutShort, SearchRun

TRUE, FALSE = 1, -1

# Work is counted in propagations, never in seconds, so that a run can be repeated exactly.
SLICE = 500_000
WORK_PER_CLAUSE = 100
DEFAULT_WORK = 1_000_000_000


class Formula:
    """Clauses, and the solver that holds them. A time limit takes the place of `DEFAULT_WORK`."""

    def __init__(self, run: SearchRun) -> None:
        self._run = run
        self._solver = MinisatGH(bootstrap_with=[[TRUE]])
        self._preferred = [TRUE]
        self._solution: list[int] = []
        self._conjunctions: dict[frozenset[int], int] = {}
        self._other_work = 0
        self._most_work = DEFAULT_WORK if run.settings["time_limit"] is None else math.inf

    @property
    def work(self) -> int:
        return self._solver.accum_stats()["propagations"] + self._other_work

    def spend(self, work: int) -> None:
        """Count work done outside the solver. Raise `CutShort` if a limit has been reached."""
        self._other_work += work
        self._run.check_time()
        if self.work > self._most_work:
            raise CutShort(Code.SOLVER_BUDGET())

    def variables(self, count: int, *, likely: bool = False) -> Ints:
        """Return fresh variables, for which the solver tries the `likely` value first."""
        fresh = np.arange(count) + len(self._preferred) + 1
        preferred = (fresh if likely else -fresh).tolist()
        self._preferred += preferred
        self._solver.set_phases(preferred)
        return fresh

    def add(self, clause: Iterable[int]) -> None:
        """Demand that one of these literals is true."""
        self._other_work += WORK_PER_CLAUSE
        self._solver.add_clause([int(literal) for literal in clause])

    def add_each(self, *columns: Ints | int) -> None:
        """Add a clause for each position in these arrays of literals."""
        table = np.stack(np.broadcast_arrays(*columns), axis=-1).reshape(-1, len(columns))
        self.spend(WORK_PER_CLAUSE * len(table))
        self._solver.append_formula(table[(table != TRUE).all(axis=1)].tolist())

    def all_of(self, *literals: int) -> int:
        """Return a literal that is true exactly when all of these are."""
        parts = frozenset(map(int, literals)) - {TRUE}
        if FALSE in parts:
            return FALSE
        if len(parts) < 2:
            return next(iter(parts), TRUE)
        if parts not in self._conjunctions:
            likely = all(self._preferred[abs(part) - 1] == part for part in parts)
            whole = self._conjunctions[parts] = int(self.variables(1, likely=likely)[0])
            self.add([whole, *(-part for part in parts)])
            for part in parts:
                self.add([-whole, part])
        return self._conjunctions[parts]

    def any_of(self, *literals: int) -> int:
        """Return a literal that is true exactly when one of these is."""
        return -self.all_of(*(-literal for literal in literals))

    def stay_near_solution(self) -> None:
        """Have the solver try the present solution's values first from now on."""
        self._preferred[: len(self._solution)] = self._solution
        self._solver.set_phases(self._solution)

    def solve(self, assumed: Sequence[int]) -> bool | None:
        """Work for one slice. Tell whether there is a solution, or None if that is still open."""
        self.spend(0)
        self._solver.prop_budget(SLICE)
        return self._solver.solve_limited([int(x) for x in assumed], expect_interrupt=True)

    def culprits(self) -> set[int]:
        """After a solve that found no solution, return the assumed literals that are to blame."""
        return set(self._solver.get_core() or ())

    def values(self, count: int) -> Bools:
        """Return the solution's first `count` variables, in a table to index by literal."""
        self._solution = self._solver.get_model()
        true = np.fromiter(self._solution, np.int32, count) > 0
        return np.concatenate([[False], true, ~true[::-1]])
