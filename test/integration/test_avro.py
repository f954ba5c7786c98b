"""Avro container files: codecs, types, nesting, and what damaged files say."""

import struct

import pytest

from support import avro
from support.avro import record


def attach(db, folder, content):
    """Returns the inferred types."""
    (folder / "a.avro").write_bytes(content)
    db.execute("SELECT drill.attach('a', %s, server => %s, replace => true)", [str(folder), db.server])
    return db.value(
        "SELECT string_agg(format_type(atttypid, atttypmod), ', ' ORDER BY attnum)"
        " FROM pg_attribute WHERE attrelid = 'a'::regclass AND attnum > 0 AND NOT attisdropped"
    )


def logical(type, name, **more):
    return {"type": type, "logicalType": name, **more}


def fixed(size, meaning=None, **more):
    return logical("fixed", meaning, size=size, **more) | {"name": "f"}


def array(items):
    return {"type": "array", "items": items}


def twos(value, size):
    return value.to_bytes(size, "big", signed=True)


@pytest.mark.parametrize("codec", avro.CODECS)
def test_codecs(local_db, folder, codec):
    schema = record(k="long", v="string")
    small = avro.container(schema, [[n, "x"] for n in range(300)], codec, block_rows=7)
    large = avro.block(6000, b"".join(avro.long(1) + avro.sized("y" * 300) for _ in range(6000)), codec)
    attach(local_db, folder, small + avro.block(0, b"", codec) + large)
    assert local_db.execute("SELECT count(*), sum(k), sum(length(v)) FROM a") == [(6300, 50850, 1800300)]


def test_blocks_in_parallel(db, folder):
    attach(db, folder, avro.container(record(k="int", v="bytes"), [[n, b"x" * 1000] for n in range(13000)]))
    for _ in range(2):
        assert db.execute("SELECT count(DISTINCT k), sum(length(v)) FROM a WHERE k % 2 = 0") == [(6500, 6500000)]


UUID = "00010203-0405-0607-0809-0a0b0c0d0e0f"
TYPES = [
    ("boolean", True, "boolean", "t"),
    ("int", -(2**31), "integer", "-2147483648"),
    ("long", -(2**63), "bigint", "-9223372036854775808"),
    ("float", 1.5, "real", "1.5"),
    ("double", float("-inf"), "double precision", "-Infinity"),
    ("string", "ä" * 9, "text", "ä" * 9),
    ("bytes", b"\0\xff", "bytea", "\\x00ff"),
    (fixed(2), b"ab", "bytea", "\\x6162"),
    ({"type": "enum", "name": "e", "symbols": ["a", "b"]}, "b", "text", "b"),
    (logical("bytes", "decimal", precision=5, scale=2), twos(-12345, 20), "numeric(5,2)", "-123.45"),
    (fixed(16, "decimal", precision=38), twos(10**38 - 1, 16), "numeric(38,0)", "9" * 38),
    (fixed(32, "decimal", precision=60, scale=1), twos(-(10**59), 32), "numeric(60,1)", "-1" + "0" * 58 + ".0"),
    (logical("bytes", "decimal", precision=1, scale=2), b"\1", "bytea", "\\x01"),
    (logical("bytes", "big-decimal"), avro.sized(twos(-150, 2)) + avro.long(2), "numeric", "-1.50"),
    (logical("string", "uuid"), UUID, "uuid", UUID),
    (fixed(16, "uuid"), bytes(range(16)), "uuid", UUID),
    (fixed(12, "duration"), struct.pack("<3I", 1, 2, 3500), "interval", "1 mon 2 days 00:00:03.5"),
    (logical("int", "date"), -1, "date", "1969-12-31"),
    (logical("int", "time-millis"), 1001, "time without time zone", "00:00:01.001"),
    (logical("long", "time-micros"), 1001, "time without time zone", "00:00:00.001001"),
    (logical("long", "timestamp-millis"), 1, "timestamp with time zone", "1970-01-01 00:00:00.001+00"),
    (logical("long", "local-timestamp-nanos"), -1, "timestamp without time zone", "1969-12-31 23:59:59.999999"),
    (logical("long", "unheard-of"), 7, "bigint", "7"),
    (array(["null", "int"]), [1, None, 3], "integer[]", "{1,NULL,3}"),
    (array(array("int")), [[1], []], "jsonb", "[[1], []]"),
    ({"type": "map", "values": logical("int", "date")}, {"b": 0, '"': 1}, "jsonb",
     '{"\\"": "1970-01-02", "b": "1970-01-01"}'),
]


@pytest.mark.parametrize("schema, value, type, text", TYPES, ids=[case[2] for case in TYPES])
def test_types(local_db, folder, schema, value, type, text):
    local_db.execute("SET TimeZone = 'UTC'")
    content = avro.container(record(v=["null", schema], k="int"), [[value, 1], [None, 2]])
    assert attach(local_db, folder, content) == f"{type}, integer"
    assert local_db.execute("SELECT format('%s', v), v IS NULL FROM a ORDER BY k") == [(text, False), ("", True)]


def test_unions_widen(local_db, folder):
    schema = record(a=["int", "long"], b=["int", "double"], c=["int", "string"], d="null")
    content = avro.container(schema, [[(0, 1), (0, 2), (0, 3), None], [2**40, 0.5, "3", None]])
    assert attach(local_db, folder, content) == "bigint, double precision, jsonb, text"
    assert local_db.execute("SELECT * FROM a") == [(1, 2, 3, None), (2**40, 0.5, "3", None)]


def test_recursive_records_and_paths(local_db, folder):
    node = record("x.node", Value="int", tags={"type": "map", "values": array("string")}, next=["null", "node"])
    attach(local_db, folder, avro.container(record(n=node, m=["null", "x.node"]), [
        [[1, {"a": ["p", "q"]}, [2, {}, None]], None],
    ]))
    assert local_db.execute(
        "SELECT n #>> '{next,Value}', n #>> '{tags,a,-1}', n -> 'value', (n #> '{next,next}')::text, m -> 'a' FROM a"
    ) == [("2", "q", None, "null", None)]
    local_db.foreign_table(
        "t",
        "v numeric OPTIONS (field 'n.next.value'), a text[] OPTIONS (field 'n.tags.A'),"
        " r jsonb OPTIONS (field '$'), absent int",
        folder,
    )
    inner = {"Value": 2, "tags": {}, "next": None}
    whole = {"n": {"Value": 1, "tags": {"a": ["p", "q"]}, "next": inner}, "m": None}
    assert local_db.execute("SELECT * FROM t") == [(2, ["p", "q"], whole, None)]


def test_declared_types(local_db, folder):
    schema = record(a="long", b="string", c="bytes", d="string", e="int", f=array("int"))
    attach(local_db, folder, avro.container(schema, [[1, "12", b"xy", '{"k": 1}', 5, [1]]]))
    local_db.foreign_table("t", "a smallint, b int, c text, d jsonb, e text, f float8[]", folder)
    assert local_db.execute("SELECT *, d ->> 'k' FROM t") == [(1, 12, "xy", {"k": 1}, "5", [1.0], "1")]


def test_schema_that_is_no_record(local_db, folder):
    attach(local_db, folder, avro.container("string", ["a", "b"]))
    assert local_db.execute("SELECT value FROM a") == [("a",), ("b",)]


def test_default_with_a_nul(local_db, folder):
    schema = record(v="bytes")
    schema["fields"][0]["default"] = "\0"
    assert attach(local_db, folder, avro.container(schema, [[b""]])) == "bytea"


def test_bad_value_stops_or_is_ignored(local_db, folder):
    attach(local_db, folder, avro.container(record(k="int", v="string"), [[1, "a"], [2, b"\xff"], [3, "c"]]))
    assert 'a.avro", record 2, column "v": a string is not valid' in str(local_db.error("SELECT v FROM a"))
    local_db.execute("ALTER FOREIGN TABLE a OPTIONS (on_error 'ignore')")
    assert local_db.value("SELECT sum(k) FROM a") == 4
    assert "skipped 1 bad record\n" in local_db.connection.notices[-1]


def one_block(type, count, data):
    return avro.header(record(v=type)) + avro.block(count, data)


GOOD = avro.container(record(v="long"), [[1], [2]], "snappy")
DEEP = "int"
for _ in range(300):
    DEEP = array(DEEP)
DAMAGED = {
    "it is not an Avro container file": b"",
    "the header is damaged or cut short": GOOD[:30],
    "is damaged or cut short": GOOD[:-1],
    "the block at byte": GOOD[:-1] + b"x",
    "invalid snappy data": GOOD[:-17] + bytes([GOOD[-17] ^ 1]) + avro.SYNC,
    'cannot read codec "lzo"': avro.header("int", "lzo"),
    'type "nothing" is not defined': avro.header(record(v="nothing")),
    "the schema is nested more than 200 deep": avro.header(DEEP),
    "a length is invalid": one_block("string", 1, avro.long(2**40)),
    "a long is invalid": one_block("long", 2**20, b"\0"),
    "an int is invalid": one_block(array("int"), 1, avro.long(2**60)),
    "a union's branch is invalid": one_block(["null"], 1, avro.long(1)),
    "more records than it says": one_block("long", 1, b"\0\0"),
    "items that take no bytes": one_block(array("null"), 1, avro.long(2**60) + b"\0"),
    "records that take no bytes": one_block("null", 2**28, b""),
    "a value is nested more than 1000 deep": one_block("row", 1, b""),
}


@pytest.mark.parametrize("message", DAMAGED)
def test_damaged_files(local_db, folder, message):
    (folder / "a.avro").write_bytes(DAMAGED[message])
    local_db.foreign_table("t", "v text", folder, on_error="ignore")
    error = local_db.error("SELECT count(*) FROM t").diag.message_primary
    assert message in error and f'file "{folder}/a.avro"' in error
