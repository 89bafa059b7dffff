"""One numbering of a variable's labels, whichever order each file has them in."""

from collections import defaultdict
from dataclasses import replace

from fedpc.base.names import natural_key
from fedpc_sites.design.sample import Sample
from fedpc_sites.reading.tables.cells import Meaning


def in_label_order(samples: list[Sample], meanings: list[list[Meaning]]) -> list[Sample]:
    """Return the samples with labels that have no declared order ranked alphabetically.

    Then "no" and "yes" give one sign at every site, whichever a file has first.
    """
    spellings = defaultdict[int, set[str]](set)
    for own in meanings:
        for at, it in enumerate(own):
            if it.recoded and not it.numeric:
                spellings[at].update(it.levels.values())
    labels = {at: sorted(it, key=natural_key) for at, it in spellings.items()}
    return [_ranked(*it, labels) for it in zip(samples, meanings, strict=True)]


def _ranked(sample: Sample, meanings: list[Meaning], labels: dict[int, list[str]]) -> Sample:
    unordered = {at for at, it in enumerate(meanings) if it.recoded and not it.numeric}
    labels = {at: labels[at] for at in unordered}
    named = {at: dict(sorted(it.levels.items())) for at, it in enumerate(meanings) if it.recoded}
    named |= {at: dict(enumerate(ordered)) for at, ordered in labels.items()}
    if not labels:
        return replace(sample, labels=named) if named else sample
    ranked = [table.copy() for table in sample.tables]
    for at, ordered in labels.items():
        for code, label in meanings[at].levels.items():
            for table, values in zip(sample.tables, ranked, strict=True):
                values[at, table[at] == code] = ordered.index(label)
    return replace(sample, values=ranked[0], imputations=tuple(ranked[1:]), labels=named)
