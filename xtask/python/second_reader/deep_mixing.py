"""The DeepMixing encoding of bytes."""

from collections import defaultdict
from dataclasses import dataclass

from .errors import require
from .mixing import Coder, Counter, Mixer, Table, Tree, mix_hash, squash, stretch
from .parents import Items
from .text_mixing import Contexts, History, Meanings, learned, read_mixed
from .wire import U64, Fields


@dataclass
class Match:
    position: int = 0
    length: int = 0
    misses: int = 0
    error: int = 0

    @property
    def grade(self) -> int:
        return min(self.length, 12 + self.length // 4, 31)

    def advanced(self, data: bytearray) -> "Match":
        if not self.position:
            return self
        error = (data[-1] - data[self.position]) % 256
        misses = (self.misses << 1 | (error > 0)) & 0xFFFF
        return (
            Match(self.position + 1, 0 if error else self.length + 1, misses, error)
            if misses.bit_count() <= 12
            else Match()
        )


def kind_of(byte: int) -> int:
    letter = bytes([byte])
    return 97 if letter.islower() or byte >= 128 else 65 if letter.isupper() else 48 if letter.isdigit() else byte


class Decoder:
    def __init__(self, coder: Coder, length: int, contexts: Contexts, models: list[int]) -> None:
        bits = length.bit_length()
        self.coder, self.contexts, self.models, self.data = coder, contexts, models, bytearray()
        self.table = Table(min(bits + 1, 22), lambda: [History()] * 15, lambda state: state.zeros + state.ones)
        self.seen_size, self.word_size = 1 << min(bits + 1, 22), 1 << min(bits + 2, 22)
        self.seen: dict[int, tuple[int, int]] = {}
        self.matches = [Match(), Match()]
        self.meanings = [[Meanings() for _ in models] for _ in range(3)]
        self.counters: defaultdict[tuple[object, ...], Counter] = defaultdict(Counter)
        self.after_byte, self.after_pair = [0] * 256, [0] * 65536
        self.shape = self.earlier_word = 0
        self.first, self.second = Mixer(coder, 32, 10, [256, 210, 384, 288]), Mixer(coder, 8, 4, [256])

    def next_byte(self, tree: Tree) -> None:
        self.keys = self.model_keys()
        self.look_up(0)
        self.data.append(tree.find(self.ask))
        self.note(self.data[-1])
        self.follow_matches()

    def note(self, byte: int) -> None:
        contexts = self.contexts
        for followers, before in (self.after_byte, contexts.order(1)), (self.after_pair, contexts.order(2)):
            followers[before] = (followers[before] << 8 | byte) & 0xFFFF
        if kind_of(byte) != self.shape & 255 or kind_of(byte) == 48:
            self.shape = (self.shape << 8 | kind_of(byte)) & U64
        word, last_word = contexts.word, contexts.last_word
        contexts.push(byte)
        if word and not contexts.word:
            self.earlier_word = last_word

    def follow_matches(self) -> None:
        data, i = self.data, len(self.data)
        latest = int.from_bytes(data[-20:], "big")
        long_key = mix_hash(mix_hash(mix_hash(0, latest & U64), latest >> 64 & U64), latest >> 128)
        for m, (order, key) in enumerate([(20, long_key), (5, mix_hash(0, self.contexts.order(5)))]):
            match = self.matches[m].advanced(data)
            check, position = self.seen.get(key % self.seen_size, (0, 0))
            self.seen[key % self.seen_size] = key >> 24 & 255, i
            if check == key >> 24 & 255 and position < i and position != match.position and (m or match.length < 20):
                agreed = 0
                while agreed < min(position, 32) and data[position - 1 - agreed] == data[-1 - agreed]:
                    agreed += 1
                if agreed >= order:
                    match = Match(position, agreed)
            self.matches[m] = match

    def guess(self, match: Match) -> int:
        return 256 + self.data[match.position] if match.position else 0

    def model_keys(self) -> list[int]:
        contexts, (long, short) = self.contexts, self.matches
        byte, pair, best = contexts.order(1), contexts.order(2), long if long.position else short
        further = [
            self.guess(long) << 24 | self.guess(short) << 8 | byte,
            contexts.latest & 0xFFFF00,
            contexts.latest & 0xFFFF0000,
            self.after_byte[byte] << 8 | byte,
            self.after_pair[pair] << 16 | pair,
            self.shape,
            mix_hash(contexts.word, self.earlier_word),
            self.guess(best) << 16 | (best.misses & 255) << 8 | best.error,
        ]
        keys = contexts.keys() + [mix_hash(mix_hash(j, 0), y) for j, y in enumerate(further, 10)]
        return [keys[j] for j in self.models]

    def look_up(self, split: int) -> None:
        keys = [mix_hash(key, split) for key in self.keys]
        self.slots, self.path = [self.table.look_up(key, key >> 24 & 255) for key in keys], 1

    def ask(self, first: int, split: int, last: int, depth: int) -> int:
        if self.path > 15:
            self.look_up(split)
        contexts, (long, short) = self.contexts, self.matches
        expected = [self.guess(match) - 256 for match in self.matches]
        votes = [(first <= byte <= last) * (1 + (byte >= split)) for byte in expected]
        poll = (3 * votes[0] + votes[1]) * 32
        histories = [slot[self.path - 1] for slot in self.slots]
        bank = self.meanings[votes[0] or votes[1]]
        meanings = [meaning[history] for meaning, history in zip(bank, histories, strict=True)]
        trusts = [
            self.counters["trust", m, poll + match.grade, min(match.misses.bit_count(), 7)]
            for m, match in enumerate(self.matches)
        ]
        word = mix_hash(contexts.word, contexts.order(1)) % self.word_size + split
        direct = [self.counters[key] for key in [("none", split), ("byte", contexts.order(1), split), ("word", word)]]

        inputs = [0] * 26 + [stretch(trust.chance) * (vote > 0) for trust, vote in zip(trusts, votes, strict=True)]
        inputs += [*(stretch(counter.chance) for counter in direct), 256]
        for j, counter in enumerate(meanings):
            inputs[2 * j : 2 * j + 2] = stretch(counter.chance), (counter.chance >> 6) - 512
        known = len(histories) - histories.count(History())
        reach, accord = (votes[0] > 0) * (1 + long.grade // 8), (votes[1] > 0) * (1 + (votes[0] == votes[1]))
        situation = 8 * contexts.situation() + min(depth, 7)
        y = self.mix(inputs, [split, 15 * known + 3 * reach + accord, situation, poll + short.grade])

        for counter in [*meanings, *trusts, *direct]:
            counter.learn(y)
        for slot, history in zip(self.slots, histories, strict=True):
            slot[self.path - 1] = learned(history, y)
        self.path = 2 * self.path + y
        return y

    def mix(self, inputs: list[int], selections: list[int]) -> int:
        chosen, (judge,) = self.first.choose(selections), self.second.choose(selections[:1])
        opinions = [weights.logit(inputs) for weights in chosen] + [0] * 4
        chance = squash(judge.logit(opinions))
        y = self.coder.answer(chance)
        for weights, logit in zip(chosen, opinions, strict=False):
            weights.learn(inputs, (y << 16) - squash(logit))
        judge.learn(opinions, (y << 16) - chance, rate=10)
        return y


def read_deep_mixing(fields: Fields, n: int, lines: Items) -> bytes:
    chosen = fields.varint(2**18 - 1)
    models = [j for j in range(18) if chosen >> j & 1]
    require(len(models) <= 13, "there are at most 13 models")
    return read_mixed(fields, n, lines, lambda coder, length, contexts, _: Decoder(coder, length, contexts, models))
