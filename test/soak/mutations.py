"""Lists the ways to damage one part of a message."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from support.wire import ENUMS, PROTO, SCHEMA, Field, Message

_TABLES = "".join(file.read_text() for file in (PROTO / "function").glob("*.def"))
_FUNCTIONS = len(re.findall(r"^FUNCTION\(", _TABLES, re.MULTILINE))
_AGGREGATES = len(re.findall(r"^AGGREGATE\(", _TABLES, re.MULTILINE))
_TYPES = len(re.findall(r"^\tTYPE_", (PROTO / "type.h").read_text(), re.MULTILINE))

# Fields that choose from a table or a layout, and the values that are tried for each.
_CHOICES = {
    "Type.id": range(_TYPES),
    "Type.element": range(_TYPES),
    "Type.precision": (0, 1, 18, 19, 38, 39, 2**31 - 1),
    "Type.scale": (0, 1, 2 * 19, 2 * 39, 2 * 16383),
    "AggregateCall.function": range(_AGGREGATES + 1),
    "Unnest.function": range(12),
    "Envelope.kind": ENUMS["MessageKind"].values(),
}
_EDGES = (0, 1, 2, 4097, 2**31 - 1, 2**32 - 1, 2**63 - 1, 2**64 - 1)

# A daemon connects to these, and a test must not send it anywhere.
_ADDRESSES = {"Endpoint.url", "Endpoint.name"}


class Mutation(NamedTuple):
    label: str
    apply: Callable[[], Message]


def damaged_bytes(data: bytes, places: int = 6) -> Iterator[tuple[str, bytes]]:
    for size in sorted({0, len(data) // 2, max(len(data) - 1, 0)} - {len(data)}):
        yield f"cut to {size}", data[:size]
    yield "doubled", data * 2
    for byte in b"\x00\x7f\x80\xff":
        yield f"filled with {byte}", bytes([byte]) * len(data)
        for at in sorted({*range(0, len(data), len(data) // places + 1), *range(len(data))[-1:]}):
            yield f"byte {at} = {byte}", data[:at] + bytes([byte]) + data[at + 1:]


def _numbers(message: Message, field: Field, value: int) -> set[int]:
    kind, name = SCHEMA[message.name][field.number]
    if kind == "bool":
        return {1 - value}
    if message.name == "Expr" and name == "index" and message["kind"] == ENUMS["ExprKind"]["CALL"]:
        return set(range(_FUNCTIONS + 1))
    usual = range(len(ENUMS[kind]) + 1) if kind in ENUMS else (*_EDGES, value - 1, value + 1)
    return set(_CHOICES.get(f"{message.name}.{name}", usual))


def _replacements(message: Message, field: Field) -> Iterator[tuple[str, list[Field]]]:
    yield "left out", []
    if isinstance(field.value, int):
        for number in sorted(_numbers(message, field, field.value) - {field.value}):
            yield f"= {number}", [field._replace(value=number)]
    elif isinstance(field.value, Message):
        yield "twice", [field, field]
        for position, inner in enumerate(field.value.fields):
            if isinstance(inner.value, Message) and inner.value.name == field.value.name:
                yield f"replaced by its part {position}", [field._replace(value=inner.value)]
    elif f"{message.name}.{message.name_of(field)}" not in _ADDRESSES:
        for label, data in damaged_bytes(field.value):
            yield label, [field._replace(value=data)]


def _splice(message: Message, position: int, fields: list[Field]) -> Message:
    return Message(message.name, message.fields[:position] + fields + message.fields[position + 1:])


def _splice_inner(message: Message, position: int, inner: Mutation) -> Message:
    return _splice(message, position, [message.fields[position]._replace(value=inner.apply())])


def mutations(message: Message, is_chosen: Callable[[], bool]) -> Iterator[Mutation]:
    seen: dict[int, int] = {}
    for position, field in enumerate(message.fields):
        seen[field.number] = seen.get(field.number, -1) + 1
        name = message.name_of(field) + (f"[{seen[field.number]}]" if seen[field.number] else "")
        for label, fields in _replacements(message, field):
            if is_chosen():
                yield Mutation(f"{name} {label}", partial(_splice, message, position, fields))
        if isinstance(field.value, Message):
            for inner in mutations(field.value, is_chosen):
                yield Mutation(f"{name}.{inner.label}", partial(_splice_inner, message, position, inner))
