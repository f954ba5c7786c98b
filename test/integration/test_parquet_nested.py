"""Parquet's lists, maps, structs and variants, as arrays and jsonb."""

import datetime as dt
import json
import random
import struct as binary
from decimal import Decimal

import pytest

from support import parquet
from support.parquet import Column, types, variant
from support.parquet.nested import LIST, MAP, MAP_KEY_VALUE, REPEATED, REQUIRED, Node, list_of, map_of, struct
from support.parquet.schema import OPTIONAL

INT, TEXT = types.INT32, types.STRING


def attach(db, folder, node, values, declared=None, **settings):
    path = parquet.write(folder / "t.parquet", [Column("n", INT), node], enumerate(values), **settings)
    declared = declared or db.value("SELECT type FROM drill.describe(%s) WHERE name = 'c'", [str(path)])
    db.foreign_table("t", f"n int, c {declared}", path)
    return path


def column(db, expression="c", condition="true"):
    return [value for value, in db.execute(f"SELECT {expression} FROM t WHERE {condition} ORDER BY n")]


def test_lists_of_scalars_are_arrays(local_db, folder):
    values = [[Decimal("1.50"), None], [], None]
    attach(local_db, folder, list_of("c", types.decimal(30, 2)), values)
    assert column(local_db) == values
    assert column(local_db, "pg_typeof(c)::text")[0] == "numeric[]"


@pytest.mark.parametrize("declared, expected", [
    ("bigint[]", [1, None]), ("text[]", ["1", None]), ("jsonb", [1, None]), ("json", [1, None]),
])
def test_a_list_in_another_type(local_db, folder, declared, expected):
    attach(local_db, folder, list_of("c", INT), [[1, None]], declared)
    assert column(local_db) == [expected]


def one(name, converted=None):
    return Node(name, [Node("x", INT, REQUIRED)], REPEATED, converted)


@pytest.mark.parametrize("node, stored, expected", [
    (Node("c", INT, REPEATED), [4, 5], [4, 5]),
    (Node("c", INT, REPEATED), [], []),
    (one("c"), [{"x": 1}], [{"x": 1}]),
    (Node("c", [Node("e", INT, REPEATED)], converted=LIST), {"e": [1, 2]}, [1, 2]),
    (Node("c", [Node("e", [Node("x", INT), Node("y", INT)], REPEATED)], converted=LIST), {"e": [{"x": 1}]},
     [{"x": 1, "y": None}]),
    (Node("c", [Node("array", [Node("array", INT, REPEATED)], REPEATED, LIST)], converted=LIST),
     {"array": [{"array": [1, 2]}, {"array": []}]}, [[1, 2], []]),
    (Node("c", [one("array")], converted=LIST), {"array": [{"x": 1}]}, [{"x": 1}]),
    (Node("c", [one("c_tuple")], converted=LIST), {"c_tuple": [{"x": 1}]}, [{"x": 1}]),
    (Node("c", [one("bag")], converted=LIST), {"bag": [{"x": 1}]}, [1]),
    (Node("c", [one("map", MAP_KEY_VALUE)], converted=MAP), {"map": [{"x": 1}]}, {"1": None}),
    (Node("c", [Node("map", [Node("k", TEXT), Node("v", INT)], REPEATED)], converted=MAP_KEY_VALUE),
     {"map": [{"k": "a", "v": 1}]}, {"a": 1}),
    (map_of("c", TEXT, INT), [("a", 1), ("a", 2)], {"a": 2}),
    (map_of("c", struct("", x=INT), INT), [({"x": 1}, 2)], {'{"x":1}': 2}),
])
def test_layouts(local_db, folder, node, stored, expected):
    attach(local_db, folder, node, [stored, stored])
    assert column(local_db) == [expected, expected]


def test_scalars_are_spelled_as_to_jsonb_does(local_db, folder):
    members = {
        "b": (types.BOOLEAN, True, "true"),
        "f": (types.DOUBLE, 1e20, "1e20::float8"),
        "nan": (types.FLOAT, float("nan"), "'NaN'::real"),
        "m": (types.decimal(9, 2), "1.50", "1.50"),
        "s": (TEXT, 'é"\\\n\1', r"""E'é"\\\n\1'::text"""),
        "x": (types.BYTES, b"\0", r"'\x00'::bytea"),
        "d": (types.DATE, -719163, "date '0001-12-31 BC'"),
        "ts": (types.timestamp(), dt.datetime(2020, 1, 2, 3, 4, 5, 6), "timestamp '2020-01-02 03:04:05.000006'"),
        "tz": (types.timestamp(utc=True), -719163 * 86400 * 10**6, "timestamptz '0001-12-31 00:00+00 BC'"),
        "i": (types.INTERVAL, (1, 2, 3), "interval '1 month 2 days 3 ms'"),
    }
    attach(local_db, folder, struct("c", **{name: member[0] for name, member in members.items()}),
           [{name: member[1] for name, member in members.items()}])
    local_db.execute("SET TimeZone = 'UTC'")
    expected = f"to_jsonb(r) FROM (SELECT {', '.join(f'{member[2]} AS {name}' for name, member in members.items())}) r"
    assert column(local_db, "c::text") == [local_db.value(f"SELECT (SELECT {expected})::text")]
    for name in members:
        assert column(local_db, f"c->>'{name}'") == [local_db.value(f"SELECT (SELECT {expected})->>'{name}'")]


DEEP = struct("c", id=INT, tags=list_of("", TEXT), by=map_of("", TEXT, list_of("", struct("", x=INT, y=TEXT))))


def deep_values():
    chance = random.Random(1)

    def maybe(value):
        return None if chance.random() < 0.15 else value

    def several(make):
        return maybe([maybe(make()) for _ in range(chance.randrange(4))])

    def word():
        return chance.choice(["a", "b", "a rather long word"])

    return [
        maybe({"id": maybe(n), "tags": several(word),
               "by": maybe({word(): several(lambda: {"x": maybe(n), "y": maybe(word())}) for _ in range(n % 3)})})
        for n in range(5000)
    ]


@pytest.mark.parametrize("settings", [
    {}, {"page_entries": 777, "dictionary": False}, {"page_version": 2, "page_rows": 99},
])
def test_deep_values_and_paths_into_them(local_db, folder, settings):
    values = deep_values()
    local_db.heap_table("t", "n int, c jsonb", [(n, value and json.dumps(value)) for n, value in enumerate(values)])
    attach(local_db, folder, DEEP, values, **settings)
    local_db.execute("SET drill.cache = off")
    paths = ["id", "tags", "tags,1", "tags,-1", "by,a", "by,b,0,y", "by,a,-2", "nothing", "id,0", "tags,x"]
    for condition in ("true", "n % 2 = 0", "n % 1234 = 5"):
        local_db.same(f"SELECT n, c FROM t WHERE {condition}")
        listed = ", ".join(f"c {operator} '{{{path}}}'" for path in paths for operator in ("#>", "#>>"))
        local_db.same(f"SELECT n, {listed} FROM t WHERE {condition}")


def test_field_options_read_only_their_leaves(local_db, folder):
    node = struct("c", user=struct("", Age=INT, tags=list_of("", TEXT), by=map_of("", TEXT, INT)), other=TEXT)
    rows = [{"user": {"Age": 3, "tags": ["x", "y"], "by": {"k": 7}}, "other": "precious"}, {"user": None}, None]
    path = attach(local_db, folder, node, rows, checksums=True)
    path.write_bytes(path.read_bytes().replace(b"precious", b"previous", 1))
    local_db.foreign_table("t", "n int, age bigint OPTIONS (field 'c.user.age'),"
                           " tags text[] OPTIONS (field 'c.user.tags'), k int OPTIONS (field 'c.user.by.k'),"
                           " whole jsonb OPTIONS (field '$')", path)
    assert local_db.execute("SELECT age, tags, k FROM t ORDER BY n") == [(3, ["x", "y"], 7), *[(None,) * 3] * 2]
    assert "checksum" in str(local_db.error("SELECT whole FROM t"))


def test_field_options_go_on_into_json_text(local_db, folder):
    rows = [{"doc": '{"a": [1, {"b": "x"}]}'}, {"doc": '{"a": [null]}'}, {"doc": " 7 "}, {"doc": None}]
    path = attach(local_db, folder, struct("c", doc=types.JSON), rows)
    assert column(local_db) == [{"doc": row["doc"] and json.loads(row["doc"])} for row in rows]
    local_db.foreign_table("t", "n int, i int OPTIONS (field 'c.doc.a.0'), j jsonb OPTIONS (field 'c.doc.a.1'),"
                           " s text OPTIONS (field 'c.doc.a.1.b')", path)
    assert local_db.execute("SELECT i, j, s FROM t ORDER BY n") == [(1, {"b": "x"}, "x"), *[(None,) * 3] * 3]

    attach(local_db, folder / "bad", struct("c", doc=types.JSON), [{"doc": '1, "injected": 2'}])
    assert local_db.error("SELECT c FROM t").pgcode == "22P02"


def test_nesting_has_a_limit(local_db, folder):
    node, value = Node("c", INT), 1
    for _ in range(249):
        node, value = Node("c", [node]), {"c": value}
    attach(local_db, folder / "deepest", node, [value])
    assert column(local_db) == [value]
    attach(local_db, folder / "deeper", Node("c", [node]), [None], "jsonb")
    assert "nests more than 250 levels" in str(local_db.error("SELECT c FROM t"))


def test_refusals(local_db, folder):
    attach(local_db, folder / "null", map_of("c", TEXT, INT, OPTIONAL), [{None: 1}])
    assert "NULL key" in str(local_db.error("SELECT c FROM t"))
    attach(local_db, folder / "type", list_of("c", INT), [[1]], "int")
    assert "integer[] cannot be read as integer" in str(local_db.error("SELECT c FROM t"))


KEYS = ["a", "b", "c"]
METADATA = Node("metadata", types.BYTES, REQUIRED)
VALUE = Node("value", types.BYTES)


def test_variants(local_db, folder):
    documents = [None, True, -129, 2**40, 1.5, "x" * 70, {"b": [1, {"c": "é"}], "a": None}, []]
    stored = [*documents, Decimal("-1.25"), variant.Primitive(11, binary.pack("<i", 1))]
    rows = [{"metadata": variant.metadata(KEYS), "value": variant.value(item, KEYS)} for item in stored]
    attach(local_db, folder, Node("c", [METADATA, VALUE], logical={16: {}}), rows)
    assert column(local_db) == [*documents, -1.25, "1970-01-02"]


def test_shredded_variants(local_db, folder):
    def shredded(name, typed):
        return Node(name, [VALUE, typed], REQUIRED)

    def encoded(item):
        return {"value": variant.value(item, KEYS)}

    elements = list_of("typed_value", shredded("", Node("typed_value", TEXT)))
    typed = Node("typed_value", [shredded("a", Node("typed_value", INT)), shredded("b", elements)])
    rows = [
        {"typed_value": {"a": {"typed_value": 1}, "b": {}}},
        {"typed_value": {"a": {}, "b": {"typed_value": [{"typed_value": "x"}, encoded(2), {}]}}, **encoded({"c": 3})},
        {"typed_value": {"a": encoded("text"), "b": encoded(None)}},
        {"typed_value": {"a": {}, "b": {}}},
        encoded(5),
    ]
    attach(local_db, folder, Node("c", [METADATA, VALUE, typed], logical={16: {}}),
           [{"metadata": variant.metadata(KEYS), **row} for row in rows])
    assert column(local_db) == [{"a": 1}, {"b": ["x", 2, None], "c": 3}, {"a": "text", "b": None}, {}, 5]
