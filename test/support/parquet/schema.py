"""Columns, and how their values become the levels and values that pages hold."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .thrift import Struct
from .types import Type

REQUIRED, OPTIONAL, REPEATED = range(3)


class Entry(NamedTuple):
    repetition: int
    definition: int
    value: Any  # as stored; None below the leaf's greatest definition level


@dataclass(frozen=True)
class Leaf:
    """What becomes one column chunk."""

    path: list[str]
    type: Type
    max_repetition: int
    max_definition: int
    options: dict[str, Any]
    rows: list[list[Entry]]


@dataclass(frozen=True)
class Column:
    """A flat column. The writer takes anything that has these two methods."""

    name: str
    type: Type
    required: bool = False
    options: dict[str, Any] = field(default_factory=dict)  # the writer's Options that differ for this column

    def schema_elements(self) -> list[Struct]:
        kind = self.type
        repetition = REQUIRED if self.required else OPTIONAL
        return [{1: int(kind.physical), 2: kind.length, 3: repetition, 4: self.name, 6: kind.converted,
                 7: kind.scale, 8: kind.precision, 10: kind.logical}]

    def shred(self, values: Sequence[Any]) -> list[Leaf]:
        if self.required and None in values:
            raise ValueError(f"NULL in required column {self.name}")
        defined = 0 if self.required else 1
        rows = [[Entry(0, 0, None) if value is None else Entry(0, defined, self.type.store(value))] for value in values]
        return [Leaf([self.name], self.type, 0, defined, self.options, rows)]
