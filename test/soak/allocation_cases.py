"""The statements whose allocations are refused: between them, every operator, format and source."""

import gzip
import os
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from importlib import import_module
from typing import NamedTuple

from support import avro, parquet
from support.lake import Lake
from support.parquet import Column, types
from support.s3 import REGION, ROOT, S3Server
from support.source import Source, options_sql

COLUMNS = "id int, k int, name text, price numeric(9,2), tags int[], doc jsonb"
SPILL = {"drill.query_memory": "1kB"}


def _rows(count: int) -> str:
    return f"""SELECT n, n % 7, 'name ' || n % 23, n / 4.0, ARRAY[n, 1], jsonb_build_object('a', n % 3)
               FROM generate_series(1, {count}) n"""


def _tables(lake: Lake, stack: ExitStack) -> None:
    lake.table("t", COLUMNS, _rows(200), files=1, row_group_rows=100, compression="snappy")


def _longer(lake: Lake, stack: ExitStack) -> None:
    lake.table("t", COLUMNS, _rows(1800), files=1, row_group_rows=600)


def _two_files(lake: Lake, stack: ExitStack) -> None:
    lake.table("t", COLUMNS, _rows(200), files=2, page_index=True, bloom_filter=True, page_rows=40)
    lake.heap_table("uploaded", "k int, note text", "SELECT n, 'note ' || n FROM generate_series(1, 5) n")


def _json(lake: Lake, stack: ExitStack) -> None:
    lake.table("t", COLUMNS, _rows(50), files=1, format="json")


def _codecs(lake: Lake, stack: ExitStack) -> None:
    folder = lake.folder / "t"
    folder.mkdir()
    for codec in "gzip", "zstd", "lz4_frame", "brotli":
        parquet.write(folder / f"{codec}.parquet", [Column("id", types.INT64)], [(1,), (2,)], compression=codec)
    lake.foreign_table("t", "id bigint", folder)


def _csv(lake: Lake, stack: ExitStack) -> None:
    text = b'id,name\n1,"a, ""b"""\n2,c\n'
    folder = lake.folder / "t"
    folder.mkdir()
    (folder / "a.csv").write_bytes(text)
    (folder / "b.csv.gz").write_bytes(gzip.compress(text))
    (folder / "c.csv.zst").write_bytes(import_module("zstandard").compress(text))
    lake.foreign_table("t", "id int, name text", folder)


def _avro(lake: Lake, stack: ExitStack) -> None:
    schema = avro.record(id="long", tags={"type": "array", "items": "string"})
    folder = lake.folder / "t"
    folder.mkdir()
    for codec in avro.CODECS:
        (folder / f"{codec}.avro").write_bytes(avro.container(schema, [[1, ["a", "b"]], [2, []]], codec))
    lake.foreign_table("t", "id bigint, tags text[]", folder)


def _every_format(lake: Lake, stack: ExitStack) -> None:
    folder = lake.folder / "day=1"
    folder.mkdir()
    parquet.write(folder / "a.parquet", [Column("id", types.INT64), Column("name", types.STRING)], [(1, "a")])
    (folder / "a.json").write_text('{"id": 1, "tags": [1], "doc": {"a": "b"}}\n')
    (folder / "a.csv").write_text("id,name\n1,a\n")
    (folder / "a.avro").write_bytes(avro.container(avro.record(id="long"), [[1]]))


def _bucket(lake: Lake, stack: ExitStack) -> None:
    store = S3Server(lake.postgres.sandbox)
    stack.callback(store.stop)
    store.start()
    store.create_bucket("lake")
    store.put("lake", "t/a.parquet", parquet.encode([Column("id", types.INT64)], [(1,), (2,)]))
    lake.execute(f"ALTER SERVER {lake.server} {options_sql({'s3_endpoint': store.endpoint, 's3_region': REGION})};"
                 f"ALTER USER MAPPING FOR CURRENT_USER SERVER {lake.server} {options_sql(ROOT.options())}")
    lake.foreign_table("t", "id bigint", "s3://lake/t")


def _database(lake: Lake, stack: ExitStack) -> None:
    stack.enter_context(closing(Source(lake))).table("t", COLUMNS, _rows(50))


def _change_files(lake: Lake) -> None:
    """So that the cache is filled again. It leaves alone a file that has only just changed."""
    for file in lake.folder.rglob("*.*"):
        os.utime(file)
    time.sleep(0.06)


class Case(NamedTuple):
    name: str
    sql: str
    shows: Sequence[str] = ()  # in EXPLAIN ANALYZE, or the case does not cover what it is meant to
    set_up: Callable[[Lake, ExitStack], None] = _tables
    settings: Mapping[str, str] = {}
    workers: int = 1
    threads: int = 1
    before_each: Callable[[Lake], None] = lambda lake: None
    leaves_state: bool = False  # so each refusal is followed by a run with none


_DESCRIBE = " UNION ALL ".join(f"SELECT * FROM drill.describe('$FOLDER/*/*.{format}', '$SERVER')"
                               for format in ("parquet", "json", "csv", "avro"))
_JOIN = "SELECT a.id, b.name FROM t a FULL JOIN t b ON a.name = b.name AND a.id = b.id + 23"
_WINDOW = """SELECT id, rank() OVER w, sum(price) OVER w, lag(name) OVER w FROM t
             WINDOW w AS (PARTITION BY k ORDER BY id ROWS 3 PRECEDING)"""

# The longest are first.
CASES = [
    Case("Exchanges: hash, merge and an upload",
         "SELECT note, count(*) FROM t JOIN uploaded USING (k) GROUP BY 1 ORDER BY 1", ["Hash", "Merging"], _two_files,
         {"drill.exchange_buffer": "1", "drill.rebalance_threshold": "0"}, workers=2),
    Case("A join that spills", f"SELECT count(*), sum(id), max(name) FROM ({_JOIN}) s", ["Join", "Spilled Bytes"],
         _longer, SPILL),
    Case("An aggregate that spills", "SELECT name, max(price), count(DISTINCT k) FROM t GROUP BY 1",
         ["Aggregate", "Spilled Bytes"], settings=SPILL),
    Case("A window that spills", _WINDOW, ["Window", "Spilled Bytes"], settings=SPILL),
    Case("A sort that spills", "SELECT id, name FROM t ORDER BY name, id OFFSET 1790", ["Sort", "Spilled Bytes"],
         _longer, SPILL),
    Case("An exchange that spills",
         "WITH c AS MATERIALIZED (SELECT id, repeat(name, 40) AS name FROM t)"
         " SELECT count(*), max(name) FROM c WHERE id > (SELECT avg(id) FROM c)", ["Spilled Bytes"], _longer, SPILL),
    Case("A hash join on two threads", _JOIN, ["Join"], threads=2),
    Case("Joins by bitmap and by range, and NOT IN",
         "SELECT count(*) FROM t a JOIN t b ON a.id < b.k WHERE a.id IN (SELECT k FROM t)"
         " AND b.id NOT IN (SELECT k FROM t)", ["Join"]),
    Case("Aggregates", """SELECT name, avg(price), stddev(id), count(DISTINCT k), string_agg(name, ',' ORDER BY id),
                          percentile_disc(0.5) WITHIN GROUP (ORDER BY id) FROM t GROUP BY 1""", ["Aggregate"]),
    Case("A window", _WINDOW, ["Window"]),
    Case("Sort, limit, unnest, union and values",
         """(SELECT unnest(tags), name FROM t ORDER BY 2, 1 LIMIT 5)
            UNION ALL (SELECT id, name FROM t ORDER BY id LIMIT 1) UNION ALL VALUES (1, 'a'), (2, 'b')""",
         ["Sort", "Limit", "Unnest", "Values"]),
    Case("Expressions", """SELECT regexp_replace(name, '[[:digit:]]+', 'x'), upper(name COLLATE "en_US"), doc ->> 'a',
                           CASE WHEN k IN (1, 2) THEN tags::text END, to_char(date '2024-01-01' + id, 'Mon DD'),
                           price * 1e40 / (id + 1e39) FROM t WHERE name LIKE '%e%1' AND id < 30""", ["Project"]),
    Case("Parquet with indexes", "SELECT * FROM t WHERE id = 77", ["Scan"], _two_files),
    Case("Parquet's codecs", "SELECT * FROM t", ["Scan"], _codecs),
    Case("JSON", "SELECT * FROM t", ["Scan"], _json),
    Case("CSV", "SELECT * FROM t", ["Scan"], _csv),
    Case("Avro", "SELECT * FROM t", ["Scan"], _avro),
    Case("S3", "SELECT * FROM t", ["Requests"], _bucket, leaves_state=True),
    Case("Another database", "SELECT * FROM t WHERE k > 1", ["Remote SQL"], _database, leaves_state=True),
    Case("Filling the cache", "SELECT id, name, price FROM t", ["From Cache"], settings={"drill.cache": "on"},
         before_each=_change_files, leaves_state=True),
    Case("Reading the cache", "SELECT id, name FROM t WHERE k = 1", ["From Cache"], settings={"drill.cache": "on"},
         leaves_state=True),
    Case("Inferring columns", _DESCRIBE, set_up=_every_format),
    Case("ANALYZE", "ANALYZE t; SELECT reltuples FROM pg_class WHERE oid = 't'::regclass"),
    Case("A new connection, and drill.workers", "SELECT state FROM drill.workers WHERE server = '$SERVER'",
         before_each=Lake.reset),
]
