"""The derivatives of Cox's partial likelihood, with Breslow's rule for ties."""

import numpy as np

from fedpc.base.arrays import Bools, Floats, Ints


class RiskSets:
    """Who is at risk at each event time, with these relative `risks`. Time 0 has no event."""

    def __init__(self, exits: Ints, events: Bools, risks: Floats, weights: Floats) -> None:
        self._exits, self._events, self._risks, self._weights = exits, events, risks, weights
        self._deaths, self._at_risk = np.bincount(exits, weights * events), self._sum(np.ones(1))

    def derivatives(self, columns: Floats, changing: Floats | None) -> tuple[Floats, Floats]:
        """Return the information, and each row's score residuals (Lin and Wei 1989).

        A column that is `changing` comes last, multiplied by the share of all events that have
        happened. Its coefficient is 0 if hazards are proportional (Grambsch and Therneau 1994).
        """
        steady = np.ones(len(self._deaths))
        information, scores = self._information(columns, steady), self._scores(columns, steady)
        if changing is None:
            return information, scores
        time = (self._deaths.cumsum() - self._deaths / 2) / self._deaths.sum() - 0.5
        shared = self._information(np.vstack([columns, changing]), time)[:-1, -1:]
        own = self._information(changing[None], time**2)
        information = np.block([[information, shared], [shared.T, own]])
        return information, np.vstack([scores, self._scores(changing[None], time)])

    def _sum(self, column: Floats) -> Floats:
        leaving = np.bincount(self._exits, self._weights * self._risks * column)
        return leaving[::-1].cumsum()[::-1]

    def _means(self, columns: Floats) -> Floats:
        return np.array([self._sum(column) for column in columns]) / self._at_risk

    def _expected(self, factor: Floats) -> Floats:
        """Return each row's cumulative hazard, with a `factor` for each event time."""
        return (factor * self._deaths / self._at_risk).cumsum(axis=-1)[
            ..., self._exits
        ] * self._risks

    def _information(self, columns: Floats, factor: Floats) -> Floats:
        means, weights = self._means(columns), self._weights * self._expected(factor)
        return columns * weights @ columns.T - means * factor * self._deaths @ means.T

    def _scores(self, columns: Floats, factor: Floats) -> Floats:
        means = self._means(columns)
        observed = (columns - means[:, self._exits]) * factor[self._exits] * self._events
        return observed - columns * self._expected(factor) + self._expected(means * factor)
