"""Sets of rows held as bits, 64 to a word."""

from typing import Any

import numpy as np
from numba import int64, uint64
from numba.extending import intrinsic

from fedpc.base.arrays import Bools, Ints

# An unsigned index spares a kernel the check for negative ones, which lets its loop vectorise.
unsigned: Any = np.uint64


def packed(flags: Bools) -> Ints:
    """Pack each row of a table of flags into words, padded with zeros."""
    words = np.zeros((len(flags), -(-flags.shape[1] // 64)), np.uint64)
    octets = np.packbits(flags, axis=1, bitorder="little")
    words.view(np.uint8)[:, : octets.shape[1]] = octets
    return words


def _popcount(typing_context: Any, word: Any) -> Any:
    return int64(uint64), lambda context, builder, signature, words: builder.ctpop(words[0])


# Counts the bits of a word, in a kernel, with the processor's own instruction.
popcount: Any = intrinsic(_popcount)
