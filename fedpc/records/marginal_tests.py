"""The log p-values of the pairs that are independent given nothing, two bytes to a pair.

Most pairs of a large graph are such, so a record for each would dwarf the rest of a result. The
pairs run (1, 0), (2, 0), (2, 1), (3, 0) and so on. Each has a little-endian half-precision
float, which keeps three digits, or NaN.
"""

import math
import struct
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fedpc.base.arrays import Floats, Ints

_HALF = struct.Struct("<e")


def packed_size(variables: int) -> int:
    return _HALF.size * math.comb(variables, 2)


def pack_outright(variables: int, a: "Ints", b: "Ints", log_p: "Floats") -> bytes:
    """Pack the log p-values of pairs of positions, for `Result.outright`."""
    import numpy as np

    high, low = np.maximum(a, b).astype(np.int64), np.minimum(a, b)
    halves = np.full(math.comb(variables, 2), np.nan, _HALF.format)
    halves[high * (high - 1) // 2 + low] = log_p
    return halves.tobytes()


def outright_log_p(packed: bytes, a: int, b: int) -> float | None:
    if not packed or a == b:
        return None
    [log_p] = _HALF.unpack_from(packed, packed_size(max(a, b)) + _HALF.size * min(a, b))
    return None if math.isnan(log_p) else log_p
