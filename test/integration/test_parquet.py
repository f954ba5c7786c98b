"""Flat Parquet columns: types, encodings, codecs, declared types, and files that must be refused."""

import datetime as dt
import random
import struct
import uuid
from dataclasses import replace

import pytest

from support import parquet
from support.metrics import scan_metrics
from support.parquet import Column, codecs, types
from support.parquet.thrift import I64, varint
from support.parquet.types import Physical

ID = uuid.UUID("00112233-4455-6677-8899-aabbccddeeff")


def attach(db, folder, kind, values, declared=None, **settings):
    """Makes table t with columns n and c, and returns the file."""
    path = parquet.write(folder / "t.parquet", [Column("n", types.INT32), Column("c", kind)], enumerate(values),
                         **settings)
    declared = declared or db.value("SELECT type FROM drill.describe(%s) WHERE name = 'c'", [str(path)])
    db.foreign_table("t", f"n int, c {declared}", path)
    return path


def texts(db):
    db.execute("SET TimeZone = 'UTC'")
    return [text for text, in db.execute("SELECT c::text FROM (SELECT * FROM t ORDER BY n OFFSET 0) t")]


def legacy(kind):
    return replace(kind, logical=None)


TYPES = [
    (types.integer(8), "smallint", {-128: "-128"}),
    (types.integer(8, signed=False), "smallint", {255: "255"}),
    (types.integer(16, signed=False), "integer", {65535: "65535"}),
    (legacy(types.integer(32, signed=False)), "bigint", {2**32 - 1: "4294967295"}),
    (types.integer(64, signed=False), "numeric(20,0)", {1: "1", 2**64 - 1: "18446744073709551615"}),
    (types.FLOAT16, "real", {-1.5: "-1.5", 2**-24: "5.9604645e-08", float("inf"): "Infinity", float("nan"): "NaN"}),
    (legacy(types.decimal(9, 2)), "numeric(9,2)", {"-9999999.99": "-9999999.99"}),
    (types.decimal(15, 2, Physical.FIXED_LEN_BYTE_ARRAY), "numeric(15,2)", {"-0.01": "-0.01", 10**12: f"{10**12}.00"}),
    (types.decimal(38, 0), "numeric(38,0)", {n: str(n) for n in (-1, 2**63, -2**63 - 1, 1 - 10**38)}),
    (types.decimal(20, 1, Physical.FIXED_LEN_BYTE_ARRAY, 40), "numeric(20,1)", {-5: "-5.0"}),
    (types.decimal(10, 3, Physical.BYTE_ARRAY), "numeric(10,3)", {"0.128": "0.128", "-0.129": "-0.129"}),
    (types.decimal(76, 2), "numeric(76,2)", {n: f"{n}.00" for n in (0, -2**128, 10**74 - 1)}),
    (types.decimal(50, 45), "numeric(50,45)", {"-1e-45": f"-0.{1:045}", 12: f"12.{0:045}"}),
    (types.ENUM, "text", {"é": "é", "": ""}),
    (types.JSON, "jsonb", {'{"b":1e2, "a":[]}': '{"a": [], "b": 100}'}),
    (types.BYTES, "bytea", {b"\0\xff": r"\x00ff"}),
    (types.fixed(3), "bytea", {b"abc": r"\x616263"}),
    (replace(types.BYTES, logical={99: {}}), "bytea", {b"a": r"\x61"}),
    (types.UUID, "uuid", {ID: str(ID)}),
    (types.DATE, "date", {-719163: "0001-12-31 BC", 2**31 - 1: "infinity", 1 - 2**31: "-infinity"}),
    (types.time("ms"), "time without time zone", {86400000: "24:00:00"}),
    (types.time("ns"), "time without time zone", {1999: "00:00:00.000001"}),
    (types.time("us", utc=True), "time with time zone", {3600 * 10**6: "01:00:00+00"}),
    (types.timestamp("ns"), "timestamp without time zone", {-1: "1969-12-31 23:59:59.999999"}),
    (types.timestamp("us"), "timestamp without time zone", {2**63 - 1: "infinity", 1 - 2**63: "-infinity"}),
    (legacy(types.timestamp("ms", utc=True)), "timestamp with time zone", {1: "1970-01-01 00:00:00.001+00"}),
    (types.INT96, "timestamp without time zone",
     {dt.datetime(1500, 6, 1): "1500-06-01 00:00:00", dt.datetime(9999, 12, 31): "9999-12-31 00:00:00",
      (9089380393200000000 - 2**64) * 1000: "290000-12-30 23:00:00"}),
    (types.INTERVAL, "interval", {(14, 3, 2**32 - 1): "1 year 2 mons 3 days 1193:02:47.295"}),
]


@pytest.mark.parametrize("kind, inferred, values", TYPES, ids=[case[1] for case in TYPES])
def test_types(local_db, folder, kind, inferred, values):
    for dictionary in (True, False):
        attach(local_db, folder / str(dictionary), kind, [*values, None], dictionary=dictionary)
        assert local_db.value("SELECT format_type(atttypid, atttypmod) FROM pg_attribute"
                              " WHERE attrelid = 't'::regclass AND attname = 'c'") == inferred
        assert texts(local_db) == [*values.values(), None]


@pytest.mark.parametrize("kind, value, declared, text", [
    (types.INT32, 7, "numeric(5,2)", "7.00"),
    (types.INT64, 7, "smallint", "7"),
    (types.INT32, 7, "text", "7"),
    (types.INT32, 7, "jsonb", "7"),
    (types.BOOLEAN, True, "varchar(5)", "true"),
    (types.decimal(9, 2), "1.55", "numeric(4,1)", "1.6"),
    (types.decimal(9, 2), "1.50", "numeric", "1.50"),
    (types.FLOAT, 1.5, "float8", "1.5"),
    (types.DATE, 1, "timestamp", "1970-01-02 00:00:00"),
    (types.timestamp("ms"), 2**62, "bigint", str(2**62)),
    (types.time("us", utc=True), 0, "time", "00:00:00"),
    (types.BYTES, "é", "text", "é"),
    (types.fixed(16), ID.bytes, "uuid", str(ID)),
    (types.STRING, b"\0", "bytea", r"\x00"),
    (types.STRING, "éé  ", "varchar(2)", "éé"),
    (types.STRING, "2020-02-03", "date", "2020-02-03"),
    (types.STRING, "10.0.0.1/8", "inet", "10.0.0.1/8"),
])
def test_declared_types(local_db, folder, kind, value, declared, text):
    for dictionary in (True, False):
        attach(local_db, folder / str(dictionary), kind, [None, value, value], declared, dictionary=dictionary)
        assert texts(local_db) == [None, text, text]


@pytest.mark.parametrize("kind, value, declared, code, words", [
    (types.STRING, "a\0b", "text", "22021", "NUL"),
    (types.STRING, b"x" * 200 + b"\xc3", "text", "22021", "UTF-8"),
    (types.STRING, "abc", "varchar(2)", "22001", "too long"),
    (types.STRING, "x", "int", "22P02", "invalid input"),
    (types.INT64, 2**40, "int", "22003", "out of range"),
    (types.integer(8), 2**20, "smallint", "22003", "out of range"),
    (types.DATE, -2**30, "date", "22008", "out of range"),
    (types.timestamp("ms"), 2**62, "timestamp", "22008", "out of range"),
    (types.timestamp("us"), -2**62, "timestamp", "22008", "out of range"),
    (types.time("ms"), -1, "time", "22008", "out of range"),
    (types.INTERVAL, (2**31, 0, 0), "interval", "22008", "out of range"),
    (types.decimal(3, 0), 1000, "numeric(3,0)", "XX001", "more digits"),
    (types.decimal(20, 0, length=16), 10**20, "numeric(20,0)", "XX001", "more digits"),
    (types.DATE, 1, "boolean", "HV004", "date cannot be read as boolean"),
])
def test_a_value_that_does_not_fit_names_its_file_and_column(local_db, folder, kind, value, declared, code, words):
    for dictionary in (True, False):
        path = attach(local_db, folder / str(dictionary), kind, [value], declared, dictionary=dictionary)
        error = local_db.error("SELECT c FROM t")
        assert error.pgcode == code
        assert f'column "c" of file "{path}"' in str(error) and words in str(error)


ROWS = """
    SELECT n, CASE WHEN n % 7 > 0 AND n / 500 <> 9 THEN (n % 900) * (n % 3 - 1) * 9007199254740993 END,
           CASE WHEN n % 11 > 0 THEN repeat('é-', n % 9 * (n % 13)) || n / 10 END,
           CASE WHEN n % 50 = 1 THEN 'NaN' WHEN n % 5 > 0 THEN n / 4.0 + n % 2 / 3.0 END::float8, (n / 8.0)::real,
           nullif(n % 3, 2) = 0, (n * -1234567.891)::numeric(25,3)
    FROM generate_series(1, 9000) n
"""
ENCODINGS = {
    "dictionary": {},
    "fallback": {"dictionary_limit": 300, "page_rows": 1000},
    "plain": {"dictionary": False, "page_rows": 333},
    "version 2": {"page_version": 2, "page_rows": 5000, "checksums": True},
    "old levels": {"old_levels": True},
}


def check_rows(db):
    db.same("SELECT * FROM t")
    db.same("SELECT * FROM t WHERE n % 3 = 0")
    db.same("SELECT * FROM t WHERE n % 1700 = 3 OR n % 997 = 0")


@pytest.fixture(scope="module")
def heap_rows(local_db):
    local_db.heap_table("source", "n int, i bigint, s text, d float8, r real, b bool, m numeric(25,3)", ROWS)
    return local_db.execute("SELECT * FROM source")


def write_rows(db, folder, rows, encodings="", **settings):
    kinds = [types.INT32, types.INT64, types.STRING, types.DOUBLE, types.FLOAT, types.BOOLEAN, types.decimal(25, 3)]
    options = [{"dictionary": False, "encoding": name} for name in encodings.split()] or [{}] * len(kinds)
    columns = [Column(name, kind, name == "n", own) for name, kind, own in zip("nisdrbm", kinds, options)]
    definition = "n int, i bigint, s text, d float8, r real, b bool, m numeric(25,3)"
    db.heap_table("t", definition, "SELECT * FROM source")
    db.foreign_table("t", definition, parquet.write(folder / "t.parquet", columns, rows, **settings))
    db.execute("SET drill.cache = off")


@pytest.mark.parametrize("settings", ENCODINGS.values(), ids=ENCODINGS)
def test_pages(local_db, folder, heap_rows, settings):
    write_rows(local_db, folder, heap_rows, compression="snappy", **settings)
    check_rows(local_db)


@pytest.mark.parametrize("encodings", [
    "delta delta delta_lengths alp alp rle delta_strings",
    "byte_stream_split byte_stream_split delta_strings byte_stream_split byte_stream_split plain byte_stream_split",
])
def test_encodings(local_db, folder, heap_rows, encodings):
    write_rows(local_db, folder, heap_rows, encodings, page_rows=4999, page_version=2)
    check_rows(local_db)


@pytest.mark.parametrize("compression", codecs.CODECS)
def test_codecs(local_db, folder, compression):
    values = [f"value {n * n}" if n % 4 and n < 300 else None for n in range(400)]
    for version in (1, 2):
        attach(local_db, folder / str(version), types.STRING, values, compression=compression, page_version=version,
               page_rows=100, dictionary=False)
        assert texts(local_db) == values


@pytest.mark.parametrize("size", [5000, 65536, 65537, 65536 + 60, 65536 + 61, 65536 + 257, 200_000])
def test_pages_that_snappy_cannot_compress(local_db, folder, monkeypatch, size):
    value = random.Random(size).randbytes(size - 4)

    def read(name):
        path = parquet.write(folder / name, [Column("c", types.BYTES, required=True)], [(value,)],
                             compression="snappy", dictionary=False, statistics=False)
        local_db.foreign_table("t", "c bytea", path)
        return bytes(local_db.value("SELECT c FROM t"))

    def with_the_short_literal_first(data):
        parts = [data[:size % 65536], *(data[start:start + 65536] for start in range(size % 65536, size, 65536))]
        compress = codecs.CODECS["snappy"][1]
        return varint(size) + b"".join(compress(part)[len(varint(len(part))):] for part in parts)

    assert read("usual.parquet") == value
    unusual = with_the_short_literal_first(struct.pack("<I", len(value)) + value)
    monkeypatch.setitem(codecs.CODECS, "snappy", (1, lambda data: unusual))
    assert read("unusual.parquet") == value


def test_columns_match_by_name_and_may_be_missing(local_db, folder):
    parquet.write(folder / "a.parquet", [Column("userId", types.INT32), Column("userid", types.INT32)], [(1, 2)])
    parquet.write(folder / "b.parquet", [Column("X", types.STRING), Column("userid", types.INT64)], [("x", 3)])
    parquet.write(folder / "c.parquet", [Column("x", replace(types.INT32, logical={11: {}}))], [(None,)])
    parquet.write(folder / "empty.parquet", [Column("x", types.STRING)], [])
    local_db.foreign_table("t", 'userid bigint, x text, absent date', folder)
    assert local_db.execute("SELECT * FROM t ORDER BY 1") == [(2, None, None), (3, "x", None), (None, None, None)]


def set_metadata(field, value):
    return lambda footer: footer[4][0][1][1][3].update({field: value})


def test_old_writers_misstate_where_chunks_are(local_db, folder):
    def misstate(footer):
        metadata = footer[4][0][1][1][3]
        metadata.update({7: I64(metadata[7] - 14), 9: metadata[11], 11: I64(0)})
        footer[3] = I64(0)
        footer[4].append({1: [], 2: I64(0), 3: I64(0)})

    attach(local_db, folder, types.STRING, ["a", "b"], edit_footer=misstate)
    assert texts(local_db) == ["a", "b"]


@pytest.mark.parametrize("edit, code, words", [
    (set_metadata(4, 3), "0A000", "LZO"),
    (set_metadata(4, 1), "XX001", "invalid snappy data"),
    (set_metadata(9, I64(2**40)), "XX001", "outside the file"),
    (lambda footer: footer[4][0].update({3: I64(2**40)}), "XX001", "rows has a column of 2 values"),
    (lambda footer: footer[4][0][1][1].update({8: {1: {}}}), "0A000", "encrypted"),
    (lambda footer: footer[4][0][1][1].update({1: "other.parquet"}), "0A000", "other files"),
    (lambda footer: footer[2][0].update({5: 2**30}), "XX001", "schema"),
])
def test_refused_footers(local_db, folder, edit, code, words):
    path = attach(local_db, folder, types.INT32, [1, 2], "int", edit_footer=edit, dictionary=False)
    error = local_db.error("SELECT c FROM t")
    assert error.pgcode == code and str(path) in str(error) and words in str(error)


@pytest.mark.parametrize("damage, words", [
    (lambda data: b"", "too short"),
    (lambda data: data[:-9], "does not end as a Parquet file does"),
    (lambda data: data[:-4] + b"PARE", "encrypted"),
    (lambda data: data[:-8] + struct.pack("<I", 2**32 - 1) + b"PAR1", "invalid footer length"),
    (lambda data: data.replace(b"precious", b"previous", 1), "checksum"),
])
def test_refused_files(local_db, folder, damage, words):
    path = attach(local_db, folder, types.STRING, ["precious"], "text", checksums=True)
    path.write_bytes(damage(path.read_bytes()))
    error = str(local_db.error("SELECT c FROM t"))
    assert str(path) in error and words in error


def test_pages_without_a_wanted_row_are_not_read(local_db, folder):
    values = [f"value {n}" for n in range(300)]
    path = attach(local_db, folder, types.STRING, values, checksums=True, dictionary=False, page_rows=100)
    path.write_bytes(path.read_bytes().replace(b"value 150", b"VALUE 150"))
    local_db.execute("SET drill.cache = off")
    assert local_db.value("SELECT count(*) FROM t") == 300
    assert local_db.execute("SELECT c FROM t WHERE n % 200 = 7 ORDER BY n") == [("value 7",), ("value 207",)]
    assert "checksum" in str(local_db.error("SELECT c FROM t"))


def test_a_huge_row_group_is_read_in_portions(db, folder):
    """The file is one page of 9,999 rows, repeated."""
    pages, rows = 333, 9999

    def repeat(footer):
        metadata = footer[4][0][1][0][3]
        footer[4][0][3] = metadata[5] = I64(pages * rows)
        metadata.update({7: I64(pages * metadata[7]), 13: [{1: 0, 2: 0, 3: pages}]})

    data = parquet.encode([Column("c", types.INT32)], [(n % 100 or None,) for n in range(rows)], dictionary=False,
                          statistics=False, compression="zstd", edit_footer=repeat)
    footer_start = len(data) - 8 - int.from_bytes(data[-8:-4], "little")
    (folder / "t.parquet").write_bytes(data[:4] + data[4:footer_start] * pages + data[footer_start:])
    db.foreign_table("t", "c int", folder)
    sql = "SELECT count(*), count(c), sum(c) FROM t"
    assert db.execute(sql) == [(pages * rows, pages * (rows - 100), pages * sum(n % 100 for n in range(rows)))]
    assert scan_metrics(db, sql)["Row Groups"] == 3


def test_a_huge_dictionary_makes_way_for_the_pages_after_it(local_db, folder):
    attach(local_db, folder, types.STRING, [f"{n:05}" * 20_000 for n in range(900)], dictionary_limit=300,
           page_rows=300, compression="zstd", statistics=False)
    local_db.execute("SET drill.query_memory = '48MB'; SET drill.cache = off")
    assert local_db.value("SELECT sum(right(c, 5)::int) FROM t") == sum(range(900))


def test_wide_rows_fit_a_small_memory_limit(local_db, folder):
    attach(local_db, folder, types.STRING, [f"{n:05}" * 20_000 for n in range(1000)], dictionary=False, page_rows=10,
           compression="zstd", statistics=False)
    local_db.execute("SET drill.query_memory = '48MB'; SET drill.cache = off")
    assert local_db.value("SELECT max(length(c)) FROM t") == 100_000


def test_fewer_threads_read_huge_pages(new_db, new_cluster, folder):
    db = new_db("bytewise", "hash", new_cluster(1, options=["--threads=6"]))
    attach(db, folder, types.STRING, [f"{n:05}" * 20_000 for n in range(1200)], dictionary=False, row_group_rows=200,
           page_rows=200, compression="zstd", statistics=False)
    db.execute("SET drill.query_memory = '36MB'; SET drill.cache = off")
    assert db.execute("SELECT max(length(c)), count(c) FROM t") == [(100_000, 1200)]


@pytest.mark.parametrize("writer, columns", [("any", 20), ("DuckDB version v1.5.1", 2)])
def test_fewer_threads_read_many_columns_or_whole_chunks(cluster_db, folder, writer, columns):
    """A page of each column comes to 20 MB."""
    names = [f"c{n}" for n in range(columns)]
    rows = 100_000 // columns
    first = parquet.write(folder / "0.parquet", [Column(name, types.STRING) for name in names],
                          [["x" * 200] * columns] * rows, dictionary=False, page_rows=rows, row_group_rows=rows,
                          compression="zstd", statistics=False, edit_footer=lambda footer: footer.update({6: writer}))
    for number in range(1, 24):
        (folder / f"{number}.parquet").hardlink_to(first)
    cluster_db.foreign_table("t", ", ".join(f"{name} text" for name in names), folder)
    cluster_db.execute("SET drill.query_memory = '36MB'; SET drill.cache = off")
    assert cluster_db.value(f"SELECT sum({' + '.join(f'length({name})' for name in names)}) FROM t") == 480_000_000
