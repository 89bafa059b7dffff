"""Lining up the columns of a site's files, which may differ in spelling, order and number."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from fedpc.base.arrays import Floats
from fedpc.base.errors import InputError
from fedpc.base.names import listed, match_key, natural_key
from fedpc_sites.reading.frames import Frame


def without_strays(frames: list[Frame]) -> tuple[list[Frame], list[str]]:
    """Set aside the few files that share no column with the many: phenotypes, say."""
    if len({frame.file for frame in frames}) < 3:
        return frames, []
    keys = [set(map(match_key, frame.columns)) for frame in frames]
    counts = Counter(key for held in keys for key in held)
    usual = {key for key, count in counts.items() if count > len(frames) / 2}
    belongs = [not usual or bool(usual & held) for held in keys]
    kept = [frame for frame, stays in zip(frames, belongs, strict=True) if stays]
    if len(widths := {len(frame.columns) for frame in kept if frame.unnamed}) > 1:
        odd = Counter(len(frame.columns) for frame in kept).most_common()[-1][0]
        files = [frame.file for frame in kept if len(frame.columns) == odd]
        raise InputError(
            f"its files have no header and differ in width ({listed(map(str, sorted(widths)))} "
            f"columns; see {listed(files, most=3)}), so their columns cannot be matched. If they "
            "hold one row for each variable, use --transpose."
        )
    return kept, [frame.file for frame, stays in zip(frames, belongs, strict=True) if not stays]


def usual_spellings(names: Iterable[str]) -> list[str]:
    """Return each name once, in its most common spelling, in natural order."""
    by_use = sorted(Counter(names).items(), key=lambda item: (-item[1], item[0]), reverse=True)
    return sorted({match_key(name): name for name, _ in by_use}.values(), key=natural_key)


def aligned_values(frame: Frame, names: list[str]) -> Floats:
    if frame.names == names:
        return frame.values
    position = {match_key(name): at for at, name in enumerate(frame.names)}
    aligned = np.full((len(names), frame.values.shape[1]), np.nan)
    for at, key in enumerate(map(match_key, names)):
        if key in position:
            aligned[at] = frame.values[position[key]]
    return aligned
