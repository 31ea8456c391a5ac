"""Streams of numbers, text and bytes. Each kind encloses the others, so they share a module."""

import re
from dataclasses import dataclass
from itertools import accumulate, islice

import zstandard
from pcodec import standalone

from .deep_mixing import read_deep_mixing
from .errors import Unsupported, require
from .number_mixing import read_number_mixing
from .parents import Items, Parent, detached
from .rans import read_rans
from .text_mixing import read_segments, read_text_mixing
from .wire import U64, Bits, Fields, wrap

ENTRIES = 61


def read_numbers(fields: Fields, items: Items) -> list[int]:
    numbers = [wrap(number) for number in unwrapped_numbers(fields, items)] if items else []
    require(len(numbers) == len(items), "a stream has as many numbers as stated")
    return numbers


def unwrapped_numbers(fields: Fields, items: Items) -> list[int]:
    n = len(items)
    match encoding := fields.byte():
        case 0:  # Constant
            return [fields.signed()] * n
        case 1:  # Packed
            least, width = fields.signed(), fields.varint(64)
            bits = Bits(fields.take((n * width + 7) // 8))
            return [least + bits.take(width) for _ in range(n)]
        case 2:
            return read_rans(fields, items)
        case 3:  # Pco
            return list(standalone.simple_decompress(fields.sized()).tolist())
        case 4:
            return read_number_mixing(fields, items)
        case 5:  # Planes
            least, planes = fields.signed(), [read_bytes(fields, n) for _ in range(fields.varint(8))]
            return [least + int.from_bytes(bytes(plane[i] for plane in planes), "little") for i in range(n)]
        case 6:  # Runs
            runs = detached(fields.varint(n))
            values, lengths = read_numbers(fields, runs), read_numbers(fields, runs)
            return [value for value, length in zip(values, lengths, strict=True) for _ in range(length)]
        case 7:  # Delta
            start = fields.signed()
            return [start + total for total in accumulate(read_numbers(fields, items))]
        case 8:  # Scaled
            start, unit = fields.signed(), fields.varint()
            return [start + unit * x for x in read_numbers(fields, items)]
        case 9:  # Ranked
            entries = detached(fields.varint(n))
            values, classes = read_numbers(fields, entries), read_numbers(fields, entries)
            order = sorted(entries.rows, key=classes.__getitem__)
            return [values[order[x]] for x in read_numbers(fields, items)]
        case 11:
            return read_formula(fields, items)
        case 12:  # Ratio
            divisors = items.numbers(fields.varint())
            rests, quotients = read_numbers(fields, items), read_numbers(fields, items)
            return [r + q * max(d, 1) for r, q, d in zip(rests, quotients, divisors, strict=True)]
        case 13:
            return read_steps(fields, items)
        case 14:
            return read_move_to_front(fields, items)
        case 15:
            return read_fresh(fields, items)
        case 16:
            return read_linear(fields, items)
        case 17:
            return read_positional(fields, n)
    raise Unsupported(f"unknown encoding of numbers {encoding}")


def read_formula(fields: Fields, items: Items) -> list[int]:
    shift = fields.varint(63)
    sums = [1 << shift >> 1] * len(items)
    for _ in range(fields.varint(8)):
        coefficient, first, other = fields.signed(), items.numbers(fields.varint()), fields.optional()
        second = [1] * len(items) if other is None else items.numbers(other)
        sums = [total + coefficient * wrap(a * b) for total, a, b in zip(sums, first, second, strict=True)]
    return [x + (wrap(total, 128) >> shift) for x, total in zip(read_numbers(fields, items), sums, strict=True)]


def read_groups(fields: Fields, items: Items) -> list[int]:
    """For each item, the first item of its group."""
    keys = [items.numbers(fields.varint()) for _ in range(fields.varint(3))]
    firsts: dict[tuple[int, ...], int] = {}
    return [firsts.setdefault(tuple(key[i] for key in keys), i) for i in range(len(items))]


def read_some(fields: Fields, items: Items, chosen: list[int]) -> dict[int, int]:
    """A stream that stands for the chosen items, by item."""
    return dict(zip(chosen, read_numbers(fields, items.only(chosen)), strict=True))


def read_steps(fields: Fields, items: Items) -> list[int]:
    groups = read_groups(fields, items)
    latest = read_some(fields, items, [i for i, first in enumerate(groups) if i == first])
    steps = read_some(fields, items, [i for i, first in enumerate(groups) if i != first])
    numbers = []
    for i, group in enumerate(groups):
        latest[group] += steps.get(i, 0)
        numbers.append(latest[group])
    return numbers


def read_move_to_front(fields: Fields, items: Items) -> list[int]:
    groups, depth = read_groups(fields, items), fields.varint(15) + 1
    ranks = read_some(fields, items, [i for i, first in enumerate(groups) if i != first])
    fresh = read_some(fields, items, [i for i in range(len(items)) if ranks.get(i, depth) == depth])
    lists = {group: [fresh[group]] * depth for group in groups}
    numbers = []
    for i, group in enumerate(groups):
        recent = lists[group]
        numbers.append(fresh[i] if i in fresh else recent.pop(ranks[i]))
        lists[group] = [numbers[-1], *recent][:depth]
    return numbers


def read_fresh(fields: Fields, items: Items) -> list[int]:
    count, by_age = fields.varint(len(items)), fields.flag()
    gaps = read_numbers(fields, detached(count))
    newest = [(code, step > 0) for code, gap in enumerate(gaps) for step in range(gap + 1)]
    repeats = read_some(fields, items, [i for i, (_, is_repeat) in enumerate(newest) if is_repeat])
    return [code - repeats.get(i, 0) if by_age else repeats.get(i, code) for i, (code, _) in enumerate(newest)]


def read_linear(fields: Fields, items: Items) -> list[int]:
    taps = [(fields.varint(len(items)), fields.signed()) for _ in range(fields.varint(8))]
    numbers: list[int] = []
    for residual in read_numbers(fields, items):
        total = sum(weight * numbers[-lag] for lag, weight in taps if lag <= len(numbers))
        numbers.append(wrap(residual + (wrap(total + 2048) >> 12)))
    return numbers


def read_positional(fields: Fields, n: int) -> list[int]:
    width = fields.varint(n)
    stored, order = read_numbers(fields, detached(n)), list(range(width))
    numbers: list[int] = []
    for start in range(0, n, width):
        row = dict(zip(order, stored[start : start + width], strict=True))
        numbers += (row[column] for column in range(width))
        order.sort(key=row.__getitem__)
    return numbers


def read_text(fields: Fields, items: Items) -> list[bytes]:
    return read_text_and_lead(fields, items)[0]


def read_text_and_lead(fields: Fields, items: Items) -> tuple[list[bytes], list[int] | None]:
    if not items:
        return [], None
    n = len(items)
    match encoding := fields.byte():
        case 32:  # Lengths
            lengths = read_numbers(fields, items)
            joined = Fields(read_bytes(fields, sum(lengths)))
            return [joined.take(length) for length in lengths], None
        case 33:  # Terminated
            terminator, length = fields.take(1), fields.varint()
            *cells, rest = read_bytes(fields, length + n, lines=items).split(terminator)
            require(len(cells) == n and not rest, "each cell has one terminator")
            return cells, None
        case 34:  # Dictionary
            size, codes = fields.varint(n), read_numbers(fields, items)
            entries = read_text(fields, items.first_uses([*codes], size) if fields.accept(ENTRIES) else detached(size))
            return [entries[code] for code in codes], codes
        case 35:
            return read_template(fields, items)
        case 36:  # Prefixed
            shared, cells = read_numbers(fields, detached(n)), [b""]
            for length, tail in zip(shared, read_text(fields, detached(n)), strict=True):
                cells.append(cells[-1][:length] + tail)
            return cells[1:], None
        case 37:  # Echo
            echoes, marker = items.cells(fields.varint()), fields.take(1)
            cells = read_text(fields, detached(n))
            return [cell.replace(marker, echo, 1) for cell, echo in zip(cells, echoes, strict=True)], None
        case 38:
            return read_messages(fields, items)
        case 39:
            return read_excerpts(fields, items), None
    raise Unsupported(f"unknown encoding of text {encoding}")


def read_excerpts(fields: Fields, items: Items) -> list[bytes]:
    parent, marker = fields.varint(), fields.take(1)
    digits = [str(abs(number)).encode() for number in items.numbers(parent)]
    sources, cells = items.cells(parent) if items.parent(parent).is_text else digits, read_text(fields, items)
    marked = [i for i, cell in enumerate(cells) if marker in cell]
    heads, tails = read_numbers(fields, detached(len(marked))), read_numbers(fields, detached(len(marked)))
    for i, head, tail in zip(marked, heads, tails, strict=True):
        cells[i] = cells[i].replace(marker, sources[i][head : len(sources[i]) - tail], 1)
    return cells


def read_template(fields: Fields, items: Items) -> tuple[list[bytes], list[int] | None]:
    parts = [(fields.sized(), "dxX"[fields.varint(2)], fields.varint(20)) for _ in range(fields.varint(16))]
    ending, misfit_count = fields.sized(), fields.varint(len(items))
    fitting = detached(len(items) - misfit_count) if misfit_count else items
    columns = [read_numbers(fields, fitting) for _ in parts]
    cells = [b""] * len(fitting)
    for (prefix, alphabet, digits), numbers in zip(parts, columns, strict=True):
        printed = (format(number & U64, alphabet).zfill(digits).encode() for number in numbers)
        cells = [cell + prefix + number for cell, number in zip(cells, printed, strict=True)]
    cells = [cell + ending for cell in cells]
    if not misfit_count:
        return cells, columns[0] if columns else None
    flags = read_numbers(fields, detached(len(items)))
    fits, misfits = iter(cells), iter(read_text(fields, detached(misfit_count)))
    return [next(misfits if flag else fits) for flag in flags], None


def read_messages(fields: Fields, items: Items) -> tuple[list[bytes], list[int]]:
    size, codes = fields.varint(len(items)), read_numbers(fields, items)
    templates = [re.split(rb"\xff(.)", text, flags=re.DOTALL) for text in read_text(fields, detached(size))]
    # Each slot's kind, its context, and the text after it.
    slots = [
        [(parts[n][0], b"\xff".join(parts[:n:2])[-16:].rjust(16, b"\0"), parts[n + 1]) for n in range(1, len(parts), 2)]
        for parts in templates
    ]
    sizes = {context: 0 for own in slots for kind, context, _ in own if kind < 128}
    for context in (context for code in codes for kind, context, _ in slots[code] if kind < 128):
        sizes[context] += 1
    shared = iter(read_numbers(fields, detached(sum(count for count in sizes.values() if count < 32))))
    groups = {
        context: iter(list(islice(shared, count)) if count < 32 else read_numbers(fields, detached(count)))
        for context, count in sizes.items()
    }
    cells = []
    for code in codes:
        cell = templates[code][0]
        printed: list[bytes] = []
        for kind, context, after in slots[code]:
            if kind < 128:
                printed.append(format(next(groups[context]) & U64, "dxX"[kind // 32 - 1]).zfill(kind % 32).encode())
            cell += printed[-1 if kind < 128 else 128 - kind] + after
        cells.append(cell)
    return cells, codes


def read_bytes(fields: Fields, n: int, lines: Items | None = None) -> bytes:
    if n == 0:
        return b""
    match encoding := fields.byte():
        case 48:  # Stored
            data = fields.take(n)
        case 49:  # Zstd
            data = zstandard.ZstdDecompressor().decompress(fields.sized(), max_output_size=n)
        case 50:
            data = b"".join(read_bwt(segment, length) for segment, length in read_segments(fields, n))
        case 51:
            data = read_text_mixing(fields, n, lines or detached(0))
        case 52:
            data = read_deep_mixing(fields, n, lines or detached(0))
        case _:
            raise Unsupported(f"unknown encoding of bytes {encoding}")
    require(len(data) == n, "a stream has as many bytes as stated")
    return data


def read_bwt(fields: Fields, length: int) -> bytes:
    stride = max(4096, 1 << (-(-length // 16) - 1).bit_length())
    starts = [fields.varint(length) for _ in range(0, length, stride)]
    count = fields.varint(length)
    ranks = read_numbers(fields, detached(count))
    repeats = read_numbers(fields, Items(range(count), [Parent(ranks, [0] * count, [b""] * count)]))
    fields.end()

    recent, before = list(range(256)), []
    for rank, repeat in zip(ranks, repeats, strict=True):
        recent.insert(0, recent.pop(rank & 255))
        before += recent[:1] * repeat
    before.insert(starts[0], -1)
    # Sorting suffixes by the byte before them gives, for each suffix, the one that is a byte shorter.
    shorter = sorted(range(len(before)), key=before.__getitem__)
    data, suffix = bytearray(), starts[0]
    for position in range(length):
        require(position % stride or suffix == starts[position // stride], "each chain starts where it says")
        suffix = shorter[suffix]
        data.append(before[suffix])
    return bytes(data)


def unpack(packed: bytes) -> bytes:
    fields = Fields(packed)
    return read_bytes(fields, fields.varint(128 * len(packed)))


@dataclass
class Streams:
    """A list of spelling streams, in which what is missing at the end is empty or 0."""

    streams: list[list[int] | list[bytes]]

    def after(self, count: int) -> "Streams":
        return Streams(self.streams[count:])

    def texts(self, stream: int) -> list[bytes]:
        return [text for found in self.streams[stream : stream + 1] for text in found if isinstance(text, bytes)]

    def numbers(self, stream: int, at_least: int = 0) -> list[int]:
        numbers = [n for found in self.streams[stream : stream + 1] for n in found if isinstance(n, int)]
        return numbers + [0] * (at_least - len(numbers))


def read_streams(data: bytes) -> Streams:
    def read_stream(fields: Fields) -> list[int] | list[bytes]:
        count, is_text = divmod(fields.varint(), 2)
        return read_text(fields, detached(count)) if is_text else read_numbers(fields, detached(count))

    fields = Fields(data)
    streams = Streams(fields.each(read_stream))
    fields.end()
    return streams
