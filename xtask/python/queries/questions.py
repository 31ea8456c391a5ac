"""Random queries on the table `t`, each of which has only one right order of rows."""

from collections.abc import Collection
from random import Random

from .tables import WORDS

NUMBERS = ["0", "1", "2", "-1", "100", "0.1", "0.5", "-2.5", "2.00", "0.105", "1234567.89", "1e-20", "2147483648"]
MOMENTS = ["2026-03-29 00:00:00", "2026-03-29 01:00:00", "2026-03-29 12:00:00", "2026-03-29 12:00:00.0005"]
DAYS = ["1970-01-01", "2026-03-29", "2026-03-30"]
PATTERNS = ["a%", "%b", "%b%", "_", "a_b", "%\\%", "%ss f%n", "%xy%", "x%y", "", "%", "A%"]
OPERATORS = ["=", "<>", "<", "<=", ">", ">="]

# The columns that can be compared with each other, and the literals that can be compared with those.
FAMILIES = {
    "number": (["id", "whole", "small", "ratio", "narrow", "netPrice"], [*NUMBERS, "'NaN'::double"]),
    "time": (["due", "local"], [*(f"timestamp '{at}'" for at in MOMENTS), *(f"date '{day}'" for day in DAYS)]),
    "zoned": (["zoned"], [*(f"'{at}'" for at in MOMENTS[:3]), *(f"timestamptz '{at}+01:00'" for at in MOMENTS)]),
    "text": (["word", "kind"], [f"'{word}'" for word in WORDS]),
    "truth": (["flag"], ["true", "false"]),
}


class Asker:
    def __init__(self, chance: Random, columns: Collection[str]) -> None:
        self.chance = chance
        self.pick = chance.choice
        present = {family: [name for name in names if name in columns] for family, (names, _) in FAMILIES.items()}
        self.columns = {family: names for family, names in present.items() if names}

    def family(self) -> str:
        return self.pick(["number", *self.columns])

    def column(self, family: str | None = None) -> str:
        name = self.pick(self.columns[family or self.family()])
        return self.pick([name, name, name.upper()])

    def literal(self, family: str) -> str:
        return "null" if self.chance.random() < 0.04 else self.pick(FAMILIES[family][1])

    def operand(self, family: str) -> str:
        return self.column(family) if self.chance.random() < 0.25 else self.literal(family)

    def number(self) -> str:
        column, other = self.column("number"), self.pick([self.column("number"), self.pick(NUMBERS)])
        return self.pick(
            [
                column,
                f"({column} {self.pick('+-*')} {self.pick(['whole', '2', '0.5', 'ratio'])})",
                f"({column} / {self.pick(['2', '-0.25'])})",
                f"coalesce({column}, {other})",
                f"(case when {self.test()} then {column} else {other} end)",
            ]
        )

    def test(self) -> str:
        family = self.family()
        column, operator, negation = self.column(family), self.pick(OPERATORS), self.pick(["", "not"])
        return self.pick(
            [
                f"{column} {operator} {self.operand(family)}",
                f"{self.literal(family)} {operator} {column}",
                f"{column} {negation} between {self.literal(family)} and {self.operand(family)}",
                f"{column} {negation} in ({', '.join(self.literal(family) for _ in range(self.pick([1, 2, 5])))})",
                f"{column} is {negation} null",
                f"({column} is {negation} distinct from {self.operand(family)})",
                f"{self.column('text')} {negation} {self.pick(['like', 'like', 'ilike'])} '{self.pick(PATTERNS)}'",
            ]
        )

    def condition(self, depth: int = 2) -> str:
        if depth == 0 or self.chance.random() < 0.4:
            return self.test()
        left, right = self.condition(depth - 1), self.condition(depth - 1)
        computed = f"{self.number()} {self.pick(OPERATORS)} {self.pick(NUMBERS)}"
        forms = [f"{left} and {right}", f"{left} or {right}", f"not ({left})", f"({left}) is not true", computed]
        return f"({self.pick(forms)})"

    def aggregates(self, functions: list[str]) -> str:
        def one(function: str) -> str:
            if function in ("sum", "avg"):
                return f"{function}({self.number()})"
            return f"count(distinct {self.column()})" if function == "distinct" else f"{function}({self.column()})"

        return ", ".join(f"{one(self.pick(functions))} as a{at}" for at in range(2))

    def question(self) -> str:
        rows = f"from t where {self.condition()}"
        key, direction = self.column(), self.pick(["", "desc"])
        family = self.family()
        left, right = (f"(select id, {self.column(family)} as k from t where {self.test()})" for _ in range(2))
        join = self.pick(["join", "left join", "full join"])
        extremes, totals = ["min", "max", "count"], ["min", "max", "count", "distinct", "sum", "avg"]
        return self.pick(
            [
                f"select id {rows}",
                f"select count(*) {rows}",
                f"select * {rows} limit 20 offset 3",
                f"select id, {self.number()} as n {rows}",
                f"select count(*), {self.aggregates(extremes)} from t",
                f"select {self.aggregates(totals)} {rows}",
                f"select {key}, {self.aggregates(totals)} {rows} group by 1 order by 1 {direction}",
                f"select id {rows} order by {key} {direction}, id limit 30",
                f"select id, rank() over (order by {key}), sum(whole) over (order by id) {rows} order by id",
                f"select count(*), sum(a.id), sum(b.id) from {left} a {join} {right} b on a.k = b.k",
                f"select id from {left} where k {self.pick(['', 'not'])} in (select k from {right}) order by id",
                f"select k from {left} union select k from {right} order by k",
            ]
        )
