"""The TextMixing encoding of bytes."""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain, repeat
from typing import NamedTuple, Protocol

from .mixing import Coder, Counter, Mixer, Table, Tree, mix_hash, stretch
from .parents import Items
from .wire import U64, Fields


class History(NamedTuple):
    zeros: int = 0
    ones: int = 0
    last: int = 0


@cache
def learned(history: History, y: int) -> History:
    counts = [history.zeros, history.ones]
    if counts[1 - y] > 3:
        counts[1 - y] = min(counts[1 - y] // 4 + 3, 6)
    counts[y] += 1
    while max(counts) > [40, 28, 14, 9, 7, 6, 6, 0][min(counts)]:
        counts[y if counts[y] >= counts[1 - y] else 1 - y] -= 1
    return History(counts[0], counts[1], y)


class Meanings(dict[History, Counter]):
    def __missing__(self, history: History) -> Counter:
        self[history] = Counter((2 * history.ones + 1) * 32768 // (history.zeros + history.ones + 1))
        return self[history]


def followers(byte: int) -> int:
    leading_ones = 8 - (byte ^ 255).bit_length()
    return min(max(leading_ones, 1), 4) - 1


class Guide:
    def __init__(self, text: bytes) -> None:
        self.text, self.position, self.streak = text, 0, 0

    def at(self, position: int) -> tuple[int, int]:
        if position >= len(self.text):
            return 0, position
        character = self.text[position : position + 1 + followers(self.text[position])]
        return int.from_bytes(character, "big"), position + len(character)

    def follow(self, char: int) -> None:
        expected, following = self.at(self.position)
        (second, after_second), (first, after_first) = self.at(following), self.at(0)
        if char == expected:
            self.position, self.streak = following, self.streak + 1
        elif char == second:
            self.position, self.streak = after_second, 0
        elif char == first and (char < 97 or following == self.position):
            self.position, self.streak = after_first, 0
        else:
            self.position, self.streak = following, 0


class Contexts:
    def __init__(self, terminator: int, sources: Iterator[bytes]) -> None:
        self.terminator, self.sources = terminator, sources
        self.latest = self.word = self.last_word = self.partial = self.owed = self.char = 0
        self.line = bytearray()
        self.above, self.source = Guide(b""), Guide(next(sources))

    def order(self, k: int) -> int:
        return self.latest & (1 << 8 * k) - 1

    def push(self, byte: int) -> None:
        self.latest = (self.latest << 8 | byte) & U64
        if byte != self.terminator and (bytes([byte]).isalnum() or byte >= 128):
            self.word = mix_hash(self.word, bytes([byte]).lower()[0])
        elif self.word:
            self.last_word, self.word = self.word, 0
        if byte == self.terminator:
            self.above, self.source = Guide(bytes(self.line)), Guide(next(self.sources))
            self.partial = self.owed = self.char = 0
            self.line.clear()
            return
        self.line.append(byte)
        self.owed = self.owed - 1 if self.owed else followers(byte)
        self.partial = self.partial << 8 | byte
        if self.owed == 0:
            self.char, self.partial = self.partial, 0
            self.above.follow(self.char)
            self.source.follow(self.char)

    def mark(self, guide: Guide) -> int:
        return (guide.at(guide.position)[0] << 32) + min(guide.streak, 3) + 4 * (self.char >> 8)

    def keys(self) -> list[int]:
        expected, following = self.source.at(self.source.position)
        pairs = [
            *((0, self.order(k)) for k in (1, 2, 3, 4, 6)),
            (self.word, self.order(1)),
            (self.word, mix_hash(self.last_word, self.order(1))),
            (self.partial, self.mark(self.above)),
            (self.partial, self.mark(self.source)),
            (mix_hash(self.partial, self.char), (expected << 32) + self.source.at(following)[0]),
        ]
        return [mix_hash(mix_hash(j, x), y) for j, (x, y) in enumerate(pairs)]

    def situation(self) -> int:
        streaks = min(self.source.streak, 3) * 4 + min(self.above.streak, 3)
        return streaks * 3 + (2 if self.owed else self.word != 0)


class Matches:
    def __init__(self, bits: int) -> None:
        self.seen = [(0, 0)] * (1 << min(max(bits, 10), 20))
        self.match = self.length = 0

    def advance(self, data: bytearray, contexts: Contexts) -> None:
        i, candidates = len(data), {}
        for k in 8, 4:
            key = mix_hash(k, contexts.order(k))
            entry, check = key % len(self.seen), key >> 24 & 255
            if self.seen[entry][0] == check and self.seen[entry][1] < i:
                candidates[k] = self.seen[entry][1]
            self.seen[entry] = check, i
        if self.length and data[self.match] == data[-1]:
            self.match, self.length = self.match + 1, min(self.length + 1, 31)
        else:
            self.match = self.length = 0
        for k, candidate in candidates.items():
            agreed = 0
            while self.length < k and agreed < min(candidate, 31) and data[candidate - 1 - agreed] == data[-1 - agreed]:
                agreed += 1
            if agreed >= k:
                self.match, self.length = candidate, agreed


class Decoder:
    def __init__(self, coder: Coder, length: int, models: int, contexts: Contexts) -> None:
        bits = length.bit_length()
        self.table = Table(min(bits + 1, 22), lambda: [History()] * 15, lambda state: state.zeros + state.ones)
        self.meanings = [Meanings() for _ in range(models)]
        self.order0 = [Counter() for _ in range(256)]
        self.matched = [[Counter(), Counter()] for _ in range(32)]
        self.mixer = Mixer(coder, 24, 8, [256, 88, 384] if length >= 16384 else [1, 88, 1])
        self.contexts, self.matches, self.data = contexts, Matches(bits), bytearray()

    def next_byte(self, tree: Tree) -> None:
        self.matches.advance(self.data, self.contexts)
        self.keys = self.contexts.keys()[: len(self.meanings)]
        self.look_up(0)
        self.data.append(tree.find(self.ask))
        self.contexts.push(self.data[-1])

    def look_up(self, split: int) -> None:
        keys = [mix_hash(key, split) for key in self.keys]
        self.slots, self.path = [self.table.look_up(key, key >> 24 & 255) for key in keys], 1

    def ask(self, first: int, split: int, last: int, depth: int) -> int:
        if self.path > 15:
            self.look_up(split)
        histories = [slot[self.path - 1] for slot in self.slots]
        meanings = [meaning[history] for meaning, history in zip(self.meanings, histories, strict=True)]
        expected = self.data[self.matches.match] if self.matches.length else -1
        reach = self.matches.length if first <= expected <= last else 0
        matched, order0 = self.matched[reach][reach > 0 and expected >= split], self.order0[split]

        inputs = [0] * 22 + [stretch(order0.chance), 256]
        for j, counter in [*enumerate(meanings), (10, matched)]:
            inputs[2 * j : 2 * j + 2] = stretch(counter.chance), (counter.chance >> 6) - 512
        known = len(histories) - histories.count(History())
        selections = [split, 8 * known + (reach + 4) // 5, 8 * self.contexts.situation() + min(depth, 7)]
        y = self.mixer.answer(inputs, selections)

        for counter in [*meanings, matched, order0]:
            counter.learn(y)
        for slot, history in zip(self.slots, histories, strict=True):
            slot[self.path - 1] = learned(history, y)
        self.path = 2 * self.path + y
        return y


def read_segments(fields: Fields, n: int) -> list[tuple[Fields, int]]:
    """Each segment's fields, and the number of bytes that it stands for."""
    size = fields.varint(2**24 - 1)
    return [(Fields(fields.sized()), min(size, n - start)) for start in range(0, n, size)]


class ByteDecoder(Protocol):
    data: bytearray

    def next_byte(self, tree: Tree) -> None: ...


def read_text_mixing(fields: Fields, n: int, lines: Items) -> bytes:
    def start(coder: Coder, length: int, contexts: Contexts, has_parent: bool) -> Decoder:
        return Decoder(coder, length, 10 if has_parent else 8, contexts)

    return read_mixed(fields, n, lines, start)


def read_mixed(
    fields: Fields, n: int, lines: Items, start: Callable[[Coder, int, Contexts, bool], ByteDecoder]
) -> bytes:
    terminator, parent, tree = fields.byte(), fields.optional(), Tree(fields, 256)
    sources = [] if parent is None else lines.cells(parent)
    data = bytearray()
    for segment, length in read_segments(fields, n):
        contexts = Contexts(terminator, chain(sources[segment.varint() :], repeat(b"")))
        decoder = start(Coder(segment.sized()), length, contexts, parent is not None)
        segment.end()
        for _ in range(length):
            decoder.next_byte(tree)
        data += decoder.data
    return bytes(data)
