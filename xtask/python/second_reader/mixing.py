"""The parts that NumberMixing and TextMixing share."""

from bisect import bisect_left
from collections.abc import Callable
from functools import cache
from itertools import accumulate
from operator import mul
from typing import Generic, TypeVar

from .errors import require
from .rans import read_weights
from .wire import U64, Fields, divide, wrap

State = TypeVar("State")
U32 = 2**32 - 1
LOGIT_LIMIT = 2815


class Coder:
    def __init__(self, data: bytes) -> None:
        self.bytes = Fields(data + bytes(3))
        self.low, self.high, self.point = 0, U32, int.from_bytes(self.bytes.take(4), "big")

    def answer(self, chance: int) -> int:
        split = self.low + ((self.high - self.low) * chance >> 16)
        y = self.point <= split
        if y:
            self.high = split
        else:
            self.low = split + 1
        while self.low >> 24 == self.high >> 24:
            self.low, self.high = self.low << 8 & U32, (self.high << 8 | 255) & U32
            self.point = (self.point << 8 | self.bytes.byte()) & U32
        return int(y)


class Tree:
    def __init__(self, fields: Fields, symbols: int) -> None:
        weights = read_weights(fields, symbols)
        self.leaves = [symbol for symbol, weight in enumerate(weights) if weight]
        require(self.leaves, "a tree has a leaf")
        self.before = [0, *accumulate(filter(None, weights))]
        self.split = cache(self.balanced_split)

    def balanced_split(self, start: int, end: int) -> int:
        before = self.before
        return min(range(start + 1, end), key=lambda at: abs(before[end] + before[start] - 2 * before[at]))

    def find(self, ask: Callable[[int, int, int, int], int]) -> int:
        """The symbol that the answers of `ask(first, split, last, depth)` lead to."""
        start, end, depth = 0, len(self.leaves), 0
        while end - start > 1:
            split = self.split(start, end)
            upper = ask(self.leaves[start], self.leaves[split], self.leaves[end - 1], depth)
            start, end, depth = (split, end, depth + 1) if upper else (start, split, depth + 1)
        return self.leaves[start]


ODDS = accumulate(range(LOGIT_LIMIT), lambda odds, _: odds * 4278222805 >> 32, initial=U32)
SQUASHED = [2**48 // (2**32 + odds) for odds in ODDS]


def squash(logit: int) -> int:
    return SQUASHED[logit] if logit >= 0 else 65536 - SQUASHED[-logit]


@cache
def stretch(chance: int) -> int:
    return bisect_left(SQUASHED, (chance >> 4) * 16 + 8) if chance >= 32768 else -stretch(65535 - chance)


class Counter:
    def __init__(self, leaning: int | None = None) -> None:
        self.p, self.count = (0, 0) if leaning is None else (leaning - 32768 << 6, 1)

    @property
    def chance(self) -> int:
        return (self.p >> 6) + 32768

    def learn(self, y: int) -> None:
        self.p += ((2**21 - 1 if y else -(2**21)) - self.p) * (131072 // (2 * self.count + 3)) >> 16
        self.count = min(self.count + 1, 1023)


class WeightSet:
    def __init__(self, weights: list[int]) -> None:
        self.weights, self.boost = weights, 112 << 10

    def logit(self, inputs: list[int]) -> int:
        held = [min(max(weight >> 8, -32768), 32767) for weight in self.weights]
        total: int = sum(map(mul, held, inputs))
        return min(max(wrap(total, 32) >> 12, -LOGIT_LIMIT), LOGIT_LIMIT)

    def learn(self, inputs: list[int], error: int, rate: int = 14) -> None:
        if abs(error) >= 256:
            step = error * (rate + (self.boost >> 10)) >> 8
            self.boost -= self.boost >> 10
            self.weights = [wrap(w + (x * step + 256 >> 9), 32) for w, x in zip(self.weights, inputs, strict=True)]


class Mixer:
    def __init__(self, coder: Coder, inputs: int, divisor: int, set_counts: list[int]) -> None:
        self.coder = coder
        self.selectors = [[WeightSet([2**20 // divisor] * inputs) for _ in range(count)] for count in set_counts]

    def choose(self, selections: list[int]) -> list[WeightSet]:
        return [sets[min(n, len(sets) - 1)] for sets, n in zip(self.selectors, selections, strict=True)]

    def answer(self, inputs: list[int], selections: list[int]) -> int:
        chosen = self.choose(selections)
        logits = [weights.logit(inputs) for weights in chosen]
        y = self.coder.answer(squash(divide(sum(logits), 3)))
        for weights, logit in zip(chosen, logits, strict=True):
            weights.learn(inputs, (y << 16) - squash(logit))
        return y


def mix_hash(a: int, b: int) -> int:
    product = ((a ^ b) + 1) * 0x9E3779B97F4A7C15 & U64
    return product >> 32 | (product & U32) << 32


class Table(Generic[State]):
    """Slots of states. A slot's list is changed in place, since two models may hold it."""

    def __init__(self, bits: int, fresh: Callable[[], list[State]], worth: Callable[[State], int]) -> None:
        self.mask, self.fresh, self.worth = (1 << bits) - 1, fresh, worth
        self.checks: dict[int, int] = {}
        self.slots: dict[int, list[State]] = {}

    def slot(self, number: int) -> list[State]:
        if number not in self.slots:
            self.slots[number] = self.fresh()
        return self.slots[number]

    def look_up(self, key: int, check: int) -> list[State]:
        pair = key & self.mask, key & self.mask ^ 1
        for number in pair:
            if self.checks.get(number, 0) == check:
                return self.slot(number)
        evicted = min(pair, key=lambda number: self.worth(self.slot(number)[0]))
        self.checks[evicted] = check
        self.slots[evicted][:] = self.fresh()
        return self.slots[evicted]
