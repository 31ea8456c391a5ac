"""The Reed-Solomon code over GF(2^16), straight from its formula."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from .errors import require

Elements: TypeAlias = NDArray[np.int64]

MODULUS = 0x1002D
ORDER = 65535
BASIS = "0001 ACCA 3C0E 163E C582 ED2E 914C 4012 6C98 10D8 6A72 B900 FDB8 FB34 FF38 991E"


def powers_of_x() -> Elements:
    powers = [1]
    while len(powers) < ORDER:
        doubled = powers[-1] << 1
        powers.append(doubled ^ MODULUS if doubled >> 16 else doubled)
    return np.array(powers)


def elements_by_symbol() -> Elements:
    elements = [0]
    for basis in BASIS.split():
        elements += [element ^ int(basis, 16) for element in elements]
    return np.array(elements)


POWER = powers_of_x()
LOGARITHM = np.concatenate([[0], np.argsort(POWER)])
ELEMENT = elements_by_symbol()
SYMBOL = np.argsort(ELEMENT)


def times(elements: Elements, logarithm: int) -> Elements:
    return np.where(elements == 0, 0, POWER[(LOGARITHM[elements] + logarithm) % ORDER])


def elements_of(shard: bytes) -> Elements:
    halves = np.frombuffer(shard, np.uint8).reshape(-1, 2, 32).astype(np.int64)
    return np.ravel(ELEMENT[halves[:, 0] | halves[:, 1] << 8])


def shard_of(elements: Elements) -> bytes:
    symbols = SYMBOL[elements].reshape(-1, 32)
    return np.stack([symbols & 255, symbols >> 8], axis=1).astype(np.uint8).tobytes()


def factor(i: int, j: int, parity: int) -> int:
    """The logarithm of what data shard `i` is multiplied by in parity shard `j`."""
    m = 1 << (parity - 1).bit_length()
    others = np.delete(np.arange(m), j)
    return int(LOGARITHM[ELEMENT[(m + i) ^ others]].sum()) % ORDER


def parity_shard(data: list[bytes], j: int, parity: int) -> bytes:
    terms = [times(elements_of(shard), factor(i, j, parity)) for i, shard in enumerate(data)]
    return shard_of(np.bitwise_xor.reduce(terms))


def restore(data: list[bytes], lost: list[int], intact: dict[int, bytes], parity: int) -> list[bytes]:
    """Solves for the `lost` data shards, given `intact` parity shards by number."""
    require(len(lost) <= len(intact), "no more shards are lost than parity is left")
    known = [bytes(len(shard)) if i in lost else shard for i, shard in enumerate(data)]
    equations = []
    for j, shard in list(intact.items())[: len(lost)]:
        unexplained = elements_of(shard) ^ elements_of(parity_shard(known, j, parity))
        equations.append(np.concatenate([POWER[[factor(i, j, parity) for i in lost]], unexplained]))
    # Every square part of the code's matrix is invertible, so no pivot is zero.
    for n in range(len(lost)):
        pivot = times(equations[n], -int(LOGARITHM[equations[n][n]]))
        equations = [row ^ times(pivot, int(LOGARITHM[row[n]])) if row[n] else row for row in equations]
        equations[n] = pivot
    for i, equation in zip(lost, equations, strict=True):
        known[i] = shard_of(equation[len(lost) :])
    return known
