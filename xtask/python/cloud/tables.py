"""Invented tables, and their archives."""

import random
from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path

CONTAINERS = ("2", "1.3", "jzm")
SMALL = b"site,depth\nEsker,12\nPingo,3\n"
CHUNK_ROWS = 100
# It matches rows of one chunk.
QUERY = ("--where", "id BETWEEN 1210 AND 1219", "--columns", "id,site")
ANSWER = b"id,site\n" + b"".join(b"%d,site-%d\n" % (row, row % 7) for row in range(1210, 1220))


def noisy(rows: int, noise_bytes: int, seed: int = 1) -> bytes:
    """CSV in the standard form, which every container gives back. No archive of it is smaller than its noise."""
    noise = random.Random(seed)
    lines = (b"%d,site-%d,x%b\n" % (row, row % 7, b64encode(noise.randbytes(noise_bytes))) for row in range(rows))
    return b"id,site,noise\n" + b"".join(lines)


def quickly(container: str) -> tuple[str, ...]:
    """The flags that cost an unoptimised binary least."""
    return "--format", container, *(("--codec", "none") if container == "jzm" else ("--level", "fast"))


@dataclass(frozen=True)
class Sample:
    source: Path
    archives: dict[str, bytes]

    @property
    def text(self) -> bytes:
        return self.source.read_bytes()
