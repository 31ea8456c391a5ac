"""The outer layer: commit records, stripes and their healing."""

import struct
from contextlib import suppress
from dataclasses import dataclass

from .errors import Damaged, require
from .parity import parity_shard, restore
from .wire import Fields, checksum, digest

MARK = 60
MARK_FIELDS = struct.Struct("<QIIHH")


@dataclass(frozen=True)
class Stripe:
    start: int
    front: int
    back: int
    shard: int
    parity: int

    def shard_count(self, length: int) -> int:
        return -(-length // self.shard)

    @property
    def end(self) -> int:
        checksums = self.shard_count(self.front) + self.shard_count(self.back) + self.parity
        return self.start + self.front + self.back + 2 * MARK + 4 * checksums + self.parity * self.shard

    @property
    def marks(self) -> tuple[int, int]:
        return self.start + self.front, self.end - MARK

    def mark(self, data_digest: bytes) -> bytes:
        fields = MARK_FIELDS.pack(self.start, self.front, self.back, self.shard, self.parity) + data_digest
        return fields + checksum(fields) + b"SMRP"

    def shards(self, data: bytes) -> list[bytes]:
        """The data shards, each padded to its full length."""
        padded = bytes(-self.front % self.shard) + data + bytes(-self.back % self.shard)
        return [padded[at : at + self.shard] for at in range(0, len(padded), self.shard)]

    def checksums(self, data: bytes) -> list[bytes]:
        cuts = sorted({0, *range(self.front, 0, -self.shard), *range(self.front, len(data), self.shard), len(data)})
        return [checksum(data[start:end]) for start, end in zip(cuts, cuts[1:], strict=False)]

    def stored(self, data: bytes) -> bytes:
        """All the bytes that a writer stores for this data."""
        mark, sums, fronts = self.mark(digest(data)), self.checksums(data), self.shard_count(self.front)
        parity = [parity_shard(self.shards(data), j, self.parity) for j in range(self.parity)]
        guards = [*sums[fronts:], *(shard + checksum(shard) for shard in parity), *sums[:fronts]]
        return b"".join([data[: self.front], mark, *guards, data[self.front :], mark])

    def data(self, file: bytes) -> bytes:
        """The front and the back, healed if need be."""
        digests = [file[at + 20 : at + 52] for at in self.marks if stripe_at(file, at) == self]
        fields = Fields(file[self.start : self.end].ljust(self.end - self.start, b"\0"))
        front, _ = fields.take(self.front), fields.take(MARK)
        back_sums = [fields.take(4) for _ in range(self.shard_count(self.back))]
        parity = [(fields.take(self.shard), fields.take(4)) for _ in range(self.parity)]
        front_sums = [fields.take(4) for _ in range(self.shard_count(self.front))]
        data = front + fields.take(self.back)
        if digest(data) in digests:
            return data

        intact = {j: shard for j, (shard, stored) in enumerate(parity) if checksum(shard) == stored}
        pairs = zip(self.checksums(data), front_sums + back_sums, strict=True)
        failing = [i for i, (found, stored) in enumerate(pairs) if found != stored]
        fronts = len(front_sums)
        for lost in failing, [i for i in failing if i < fronts], [i for i in failing if i >= fronts]:
            with suppress(Damaged):
                padded = b"".join(restore(self.shards(data), lost, intact, self.parity))
                healed = padded[-self.front % self.shard :][: len(data)]
                if digest(healed) in digests:
                    return healed
        raise Damaged(f"the stripe at {self.start} is beyond its parity")


def stripe_at(file: bytes, offset: int) -> Stripe | None:
    """The stripe whose intact mark lies at this offset."""
    mark = file[offset : offset + MARK]
    if len(mark) < MARK or mark[52:] != checksum(mark[:52]) + b"SMRP":
        return None
    stripe = Stripe(*MARK_FIELDS.unpack_from(mark))
    return stripe if stripe.shard in range(64, 4097, 64) and offset in stripe.marks else None


def commit_records(file: bytes) -> list[int]:
    """The lengths in the intact records."""
    records = file[6:18], file[18:30]
    return [int.from_bytes(record[:8], "little") for record in records if checksum(record[:8]) == record[8:]]


def last_stripe(file: bytes, records: list[int]) -> Stripe:
    length = max(records, default=0)
    final = stripe_at(file, len(file) - MARK)
    if len(records) < 2 and final and final.back and final.end == len(file) >= length:
        return final
    end = length or len(file)
    stripe = next(filter(None, (stripe_at(file, at) for at in range(min(end, len(file)) - MARK, -1, -1))), None)
    if not stripe or not stripe.back:
        raise Damaged("the last version has no end")
    require(not length or stripe.end == length, "the last stripe ends where the commit record says")
    require(records or stripe.end >= len(file), "with no commit record, nothing follows the last stripe")
    return stripe


@dataclass
class Content:
    data: bytes
    header: Fields
    """The trailer's copy."""
    catalog: Fields
    """The reference to it."""
    healed: bool


def read_content(stored: bytes) -> Content:
    """Joins the data of all stripes, and compares every other stored byte with what that data implies."""
    records = commit_records(stored)
    file = stored[:6] + bytes(24) + stored[30:]
    last = last_stripe(file, records)
    back = last.data(file)[last.front :]
    trailer = Fields(back[-8 - int.from_bytes(back[-8:-4], "little") : -8])
    require(checksum(trailer.data) == back[-4:], "the trailer matches its checksum")

    header, header_sum, _percent = trailer.sized(), trailer.take(4), trailer.byte()
    require(checksum(header) == header_sum, "the header matches its checksum")
    stripes: list[Stripe] = []
    for count, *shape in trailer.each(lambda run: [run.varint() for _ in range(5)]):
        for _ in range(count):
            stripes.append(Stripe(stripes[-1].end if stripes else 0, *shape))
    require(last.start == (stripes[-1].end if stripes else 0), "stripes fill the file")

    parts = {stripe: stripe.data(file) for stripe in [*stripes, last]}
    whole = len(records) == 2 and file.startswith(b"".join(stripe.stored(part) for stripe, part in parts.items()))
    return Content(b"".join(parts.values()), Fields(header), trailer, healed=not whole)
