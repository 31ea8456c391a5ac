"""What a stream may know of other columns."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from .errors import require
from .wire import wrap


@dataclass
class Parent:
    """What a column offers for each row."""

    numbers: list[int]
    nulls: list[int]
    cells: list[bytes]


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

    def feature(self, code: int) -> list[int]:
        """Each item's value of a feature from 2 on."""
        position, kind = divmod(code - 2, 3)
        parent = self.parent(position)
        if kind == 1:
            return [wrap(parent.numbers[row] - parent.numbers[row - 1]) if row else 0 for row in self.rows]
        return [(parent.nulls if kind == 2 else parent.numbers)[row] for row in self.rows]


def detached(count: int) -> Items:
    return Items(range(count), [])
