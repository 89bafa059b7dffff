"""What a coordinator believes of a site: nothing that no data could give."""

import re

import numpy as np

from fedpc.base.names import match_key
from fedpc.queries.reasons import Reason
from fedpc.queries.replies import Fields, Reply
from fedpc_sites.boundary.messages import Description
from fedpc_sites.boundary.notes import TOPICS
from fedpc_sites.boundary.wire.packing import MAX_VARIABLES, require

_MAX_NAME_LENGTH = 1000
_MAX_VALUE, _MAX_VALUE_IN_UNITS = 1e18, 1e300
_SLACK_PER_SAMPLE = 1e-9
_IS_REASON = np.isin(np.arange(256), list(Reason))


def check_description(site: Description) -> None:
    names = [variable.name for variable in site.variables]
    noted = [text for note in site.notes for text in note.columns + note.files]
    words = [*names, *noted, *site.cleaning, *site.tests, *site.questions]
    require(1 <= site.samples < 1 << 24 and 0 <= site.rows < 1 << 48, "an impossible size")
    require(max(len(names), len(words) // 8) <= MAX_VARIABLES, "too many variables")
    require(all(map(_is_plain, words)), "a name that is empty, too long or not text")
    require(all(note.topic in TOPICS for note in site.notes), "a note on an unknown topic")
    require(re.fullmatch("([0-9a-f]{64})?", site.public_key), "a public key that is none")
    require(len(set(map(match_key, names))) == len(names), "two variables of one name")


def check_reply(reply: Reply, fields: Fields, most_samples: int, most_rows: int) -> None:
    values, samples, rows, reason = reply
    require(samples.min() >= 0 and samples.max() <= most_samples, "an impossible sample count")
    require(rows.min() >= 0 and rows.max() <= most_rows, "an impossible row count")
    require(_IS_REASON[reason].all(), "an unknown reason")
    silent = (reason != Reason.ANSWERED) & (rows == 0)
    for name, field in fields.items():
        largest = _MAX_VALUE_IN_UNITS if field.has_units else _MAX_VALUE
        consistent = np.where(
            samples > 0, np.abs(values[name]) < largest, silent & (values[name] == field.nothing)
        )
        require(consistent.all(), "a statistic that does not fit its sample count")
        (low, high), slack = field.bounds(samples), _SLACK_PER_SAMPLE * samples
        beyond = (values[name] < low - slack) | (values[name] > high + slack)
        require(
            not beyond[samples > 0].any(), "a p-value above 1, or another value beyond its range"
        )


def _is_plain(name: str) -> bool:
    """Control characters would reach the analyst's terminal."""
    controls = any(char < " " or "\x7f" <= char <= "\x9f" for char in name)
    return 0 < len(name) <= _MAX_NAME_LENGTH and not controls
