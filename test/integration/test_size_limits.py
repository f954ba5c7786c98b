"""The stated limits on records, headers, blocks and footers, and records that a worker has no memory for."""

import gzip
import json
import struct

import pytest

from support import avro, watch

MB = 1 << 20
MOST_RECORD = 256 * MB
COUNT = "SELECT count(*) FROM t"
COLUMNS = "id int, s text"

# What comes before the second record, its own start and end, and what follows it.
LAYOUTS = {
    "lines.json.gz": (b'{"id": 1}\n', b'{"id": 2, "s": "', b'"}', b'\n{"id": 3}\n'),
    "array.json.gz": (b'[{"id": 1},\n  ', b'{"id": 2,\n"s": "', b'"}', b',{"id": 3}]'),
    "lines.csv.gz": (b"1,a\n", b'2,"', b'"', b"\n3,c\n"),
}


@pytest.fixture
def new_worker(new_cluster, new_db):
    def start(memory):
        cluster = new_cluster(1, options=[f"--memory={memory}"])
        return new_db(mode="hash", cluster=cluster), cluster.daemons[0]

    return start


def gzipped(head, filler, count, tail):
    """Members repeat, so only a megabyte is ever compressed."""
    repeats, rest = divmod(count, MB // len(filler))
    middle = gzip.compress(filler * (MB // len(filler))) * repeats
    return gzip.compress(head) + middle + gzip.compress(filler * rest + tail)


def declare_long_record(lake, path, size, **options):
    before, start, end, after = LAYOUTS[path.name]
    path.write_bytes(gzipped(before + start, b"x", size - len(start + end), end + after))
    dialect = {"delimiter": ",", "header": "false"} if ".csv" in path.name else {}
    lake.foreign_table("t", COLUMNS, path, **dialect, **options)


def write_sparse(path, head, hole, tail):
    with path.open("wb") as file:
        file.write(head)
        file.seek(len(head) + hole)
        file.write(tail)


def assert_refused(error, sqlstate, path, words):
    assert error.pgcode == sqlstate, error
    assert f'"{path}"' in error.diag.message_primary and words in error.diag.message_primary


@pytest.mark.parametrize("name", LAYOUTS)
def test_the_limit_on_a_record_is_exact(new_worker, folder, name):
    lake, _ = new_worker("2GB")
    declare_long_record(lake, folder / name, MOST_RECORD)
    assert lake.value("SELECT sum(id) FROM t") == 6
    declare_long_record(lake, folder / name, MOST_RECORD + 1, on_error="ignore")
    assert_refused(lake.error(COUNT), "54000", folder / name, "line 2: a record is longer than the limit of 256 MB")


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_record_that_does_not_fit_is_named(new_worker, folder, name):
    lake, _ = new_worker("48MB")
    declare_long_record(lake, folder / name, 100 * MB)
    assert_refused(lake.error(COUNT), "53200", folder / name, "line 2: a record does not fit in memory")


def test_an_export_in_one_object_is_refused_within_the_memory_limit(new_worker, folder):
    lake, daemon = new_worker("256MB")
    path = folder / "export.json.gz"
    path.write_bytes(gzipped(b'{"data":[', b'{"id":1},', 20_000_000, b"{}]}"))
    lake.foreign_table("t", "data jsonb", path)
    for error in lake.error(COUNT), lake.error("SELECT * FROM drill.describe(%s, server => %s)",
                                               [str(path), lake.server]):
        assert_refused(error, "53200", path, "line 1: a record does not fit in memory")
        assert "limit" in error.diag.message_detail and "JSON Lines" in error.diag.message_hint
    assert watch.megabytes(daemon.pid, "VmHWM") < 256


def test_an_array_on_one_line_may_be_larger_than_memory(new_worker, folder):
    lake, daemon = new_worker("48MB")
    element = json.dumps({"id": 3, "s": "a}, {" * 40}, separators=(",", ":")).encode() + b","
    count = 200 * MB // len(element)
    (folder / "t.json.gz").write_bytes(gzipped(b"[", element, count, b'{"late":true}]'))
    lake.execute("SELECT drill.attach('t', %s, server => %s)", [str(folder), lake.server])
    assert lake.execute("SELECT sum(id), max(length(s)), count(late) FROM t") == [(3 * count, 200, 1)]
    assert watch.megabytes(daemon.pid, "VmHWM") < 150


def test_a_csv_record_has_at_most_10000_fields(local_db, folder):
    (folder / "t.csv").write_text("," * 10000 + "\n")
    local_db.foreign_table("t", COLUMNS, folder)
    assert_refused(local_db.error(COUNT), "54000", folder / "t.csv", "line 1: a record has more than 10000 fields")


def test_a_parquet_footer_has_at_most_512_mb(local_db, folder):
    size = 512 * MB + 1
    write_sparse(folder / "t.parquet", b"PAR1", size, struct.pack("<I", size) + b"PAR1")
    local_db.foreign_table("t", COLUMNS, folder)
    assert_refused(local_db.error(COUNT), "54000", folder / "t.parquet", "the footer is larger than 512 MB")


def test_an_avro_header_has_at_most_16_mb(local_db, folder):
    def declare(size):
        entries = avro.header(avro.record(id="int")).removesuffix(avro.long(0) + avro.SYNC)
        head = entries + avro.long(1) + avro.sized("padding")
        hole = size - len(head + avro.long(size) + avro.long(0) + avro.SYNC)
        tail = avro.long(0) + avro.SYNC + avro.block(1, avro.long(7))
        write_sparse(folder / "t.avro", head + avro.long(hole), hole, tail)
        local_db.foreign_table("t", "id int", folder)

    declare(16 * MB)
    assert local_db.value("SELECT id FROM t") == 7
    declare(16 * MB + 1)
    assert_refused(local_db.error(COUNT), "54000", folder / "t.avro", "the header is larger than 16 MB")


def test_an_avro_block_has_at_most_512_mb(local_db, folder):
    size = 512 * MB + 1
    write_sparse(folder / "t.avro", avro.header(avro.record(id="int")) + avro.long(1) + avro.long(size), size,
                 avro.SYNC)
    local_db.foreign_table("t", "id int", folder)
    assert_refused(local_db.error(COUNT), "54000", folder / "t.avro", "a block is larger than 512 MB")
