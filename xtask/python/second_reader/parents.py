"""What a stream may know of other columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import pyarrow as pa

from .errors import require
from .wire import wrap


@dataclass
class Parent:
    """What a column offers for each row."""

    numbers: list[int]
    nulls: list[int]
    cells: list[bytes]
    is_text: bool = False
    matrix: dict[int, pa.Array] = field(default_factory=dict)
    """The columns of the matrix that it holds, by their distance from it."""


@dataclass
class Items:
    """The items of a stream: the row of each, and the parents that the stream may name."""

    rows: Sequence[int]
    parents: list[Parent]

    def __len__(self) -> int:
        return len(self.rows)

    def only(self, chosen: Iterable[int]) -> "Items":
        return Items([self.rows[i] for i in chosen], self.parents)

    def parent(self, position: int) -> Parent:
        require(position < len(self.parents), "only an attached stream names a parent, and one in its block's list")
        return self.parents[position]

    def numbers(self, position: int) -> list[int]:
        parent = self.parent(position)
        return [parent.numbers[row] for row in self.rows]

    def cells(self, position: int) -> list[bytes]:
        parent = self.parent(position)
        return [parent.cells[row] for row in self.rows]

    def first_uses(self, codes: list[int | None], size: int) -> "Items":
        """For each entry of a dictionary, the first item with its code, or else the first of all."""
        firsts = {code: item for item, code in reversed(list(enumerate(codes)))}
        return self.only(firsts.get(entry, 0) for entry in range(size))

    def feature(self, code: int) -> list[int]:
        """Each item's value of a feature from 2 on."""
        position, kind = divmod(code - 2, 3)
        parent = self.parent(position)
        if kind == 1:
            return [wrap(parent.numbers[row] - parent.numbers[row - 1]) if row else 0 for row in self.rows]
        return [(parent.nulls if kind == 2 else parent.numbers)[row] for row in self.rows]


def detached(count: int) -> Items:
    return Items(range(count), [])
