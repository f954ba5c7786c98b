"""Nested fields, spelled as the file stores them, and the usual ways to spell lists and maps."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .schema import OPTIONAL, REPEATED, REQUIRED, Column, Entry, Leaf
from .thrift import Struct
from .types import Type

LIST, MAP, MAP_KEY_VALUE = 3, 1, 2  # as converted types


@dataclass(frozen=True)
class Node:
    """A scalar or a group. A group's value is a dict, after `wrap`; a repeated node's is a list."""

    name: str
    content: "Type | Sequence[Node]"
    repetition: int = OPTIONAL
    converted: int | None = None
    logical: Struct | None = None
    wrap: Callable[[Any], Any] = lambda value: value
    options: dict[str, Any] = field(default_factory=dict)

    def schema_elements(self) -> list[Struct]:
        if isinstance(self.content, Type):
            return [{**Column(self.name, self.content).schema_elements()[0], 3: self.repetition}]
        group = {3: self.repetition, 4: self.name, 5: len(self.content), 6: self.converted, 10: self.logical}
        return [group, *(element for child in self.content for element in child.schema_elements())]

    def shred(self, values: Sequence[Any]) -> list[Leaf]:
        return [
            Leaf(
                [node.name for node in path],
                path[-1].content,
                sum(node.repetition == REPEATED for node in path),
                sum(node.repetition != REQUIRED for node in path),
                self.options,
                [list(_entries(path, value, 0, 0, 0)) for value in values],
            )
            for path in self._paths()
        ]

    def _paths(self) -> list[list["Node"]]:
        if isinstance(self.content, Type):
            return [[self]]
        return [[self, *path] for child in self.content for path in child._paths()]


def _entries(path: Sequence[Node], value: Any, repetition: int, definition: int, depth: int) -> Iterator[Entry]:
    node, *below = path
    repeats = node.repetition == REPEATED
    instances = value if repeats else [] if value is None else [value]
    if not instances:
        yield Entry(repetition, definition, None)
    definition += node.repetition != REQUIRED
    depth += repeats
    for number, instance in enumerate(instances):
        level = depth if number else repetition
        if below:
            yield from _entries(below, node.wrap(instance).get(below[0].name), level, definition, depth)
        else:
            yield Entry(level, definition, node.content.store(instance))


def _named(name: str, content: Type | Node, repetition: int = OPTIONAL) -> Node:
    return replace(content, name=name) if isinstance(content, Node) else Node(name, content, repetition)


def struct(name: str, **members: Type | Node) -> Node:
    return Node(name, [_named(*member) for member in members.items()])


def list_of(name: str, element: Type | Node) -> Node:
    entries = Node("list", [_named("element", element)], REPEATED)
    return Node(name, [entries], converted=LIST, wrap=lambda items: {"list": [{"element": item} for item in items]})


def map_of(name: str, key: Type | Node, value: Type | Node, key_repetition: int = REQUIRED) -> Node:
    """Takes a dict, or a list of pairs."""

    def wrap(pairs: Any) -> dict[str, Any]:
        return {"key_value": [{"key": k, "value": v} for k, v in (pairs.items() if isinstance(pairs, dict) else pairs)]}

    entries = Node("key_value", [_named("key", key, key_repetition), _named("value", value)], REPEATED)
    return Node(name, [entries], converted=MAP, wrap=wrap)
