"""The data: each set is a folder, written by DuckDB on first use and kept."""

import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from support import avro

from .peer import Peer, open_generator, open_peer

_SCRIPTS = Path(__file__).with_name("data")
SMALL_FILES = 10_000

# The kinds of attribute that fill out the wide table. {0} is a stream of random numbers.
_ATTRIBUTES = {
    "count": "skewed(i, {0}, 5000)::INTEGER",
    "reading": "round(uniform(i, {0}) * 1000, 3)::DOUBLE",
    "amount": "(skewed(i, {0}, 2000000) / 100)::DECIMAL(12, 2)",
    "label": "word(skewed(i, {0}, 300))",
    "flag": "uniform(i, {0}) < 0.3",
    "date": "DATE '2020-01-01' + below(i, {0}, 2000)::INTEGER",
}


def _attributes() -> str:
    """186 columns, such as label_7, of which 10% to 97% is NULL."""
    columns: list[str] = []
    for number in range(1, 32):
        for kind, value in _ATTRIBUTES.items():
            stream = 100 + 2 * len(columns)
            present = (0.9, 0.5, 0.2, 0.03)[(number - 1) % 4]
            columns.append(f"CASE WHEN uniform(i, {stream + 1}) < {present} THEN {value.format(stream)} END"
                           f" AS {kind}_{number}")
    return ", ".join(columns)


def _export(peer: Peer, source: str, file: Path, options: str = "") -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    peer.run(f"COPY (FROM {source}) TO '{file}' {options}")


def _open_script(name: str, scale: float) -> Peer:
    peer = open_peer()
    peer.run(f"SET VARIABLE scale = {scale}")
    peer.run((_SCRIPTS / "random.sql").read_text())
    peer.run((_SCRIPTS / f"{name}.sql").read_text().replace("{attributes}", _attributes()))
    return peer


def _write_tpch(scale: float, folder: Path) -> None:
    scratch = folder / "scratch"
    scratch.mkdir()
    with open_generator() as generator, open_peer() as peer:
        generator.run(f"ATTACH '{scratch}/tpch.duckdb'; USE tpch; CALL dbgen(sf = {scale})")
        for table, in generator.run("SHOW TABLES").rows:
            _export(generator, table, scratch / "raw.parquet", "(COMPRESSION uncompressed)")
            # Written again by the DuckDB that is measured, so that it reads files of its own making.
            peer.run("SET parquet_metadata_cache = false")
            _export(peer, f"'{scratch}/raw.parquet'", folder / "tables" / table / "part-0.parquet")
        queries = generator.run("FROM tpch_queries()").rows
    (folder / "queries.sql").write_text("".join(f"-- name: q{number:02}\n{sql}\n" for number, sql in queries))
    shutil.rmtree(scratch)


def _write_weblog(scale: float, folder: Path) -> None:
    with _open_script("weblog", scale) as peer:
        _export(peer, "views", folder / "tables/views/part-0.parquet")


def _write_claims(scale: float, folder: Path) -> None:
    with _open_script("claims", scale) as peer:
        for table in "claims", "providers":
            _export(peer, table, folder / "tables" / table / "part-0.parquet", "(ROW_GROUP_SIZE 8192)")


def _write_events(scale: float, folder: Path) -> None:
    with _open_script("events", scale) as peer:
        _export(peer, "events", folder / "events.jsonl", "(FORMAT json)")
        _export(peer, f"read_ndjson('{folder}/events.jsonl', sample_size = -1)", folder / "events.parquet")


def _write_flat(scale: float, folder: Path) -> None:
    with _open_script("weblog", scale / 8) as peer:
        _export(peer, "views", folder / "views.parquet")
        _export(peer, "views", folder / "views.csv")
        _export(peer, "views", folder / "views.jsonl", "(FORMAT json)")


# By DuckDB's type: Avro's, and the SQL for the value that is stored.
_AVRO_TYPES = {
    "BIGINT": ("long", "{}"),
    "INTEGER": ("int", "{}"),
    "SMALLINT": ("int", "{}"),
    "BOOLEAN": ("boolean", "{}"),
    "DOUBLE": ("double", "{}"),
    "VARCHAR": ("string", "{}"),
    "DATE": ({"type": "int", "logicalType": "date"}, "{} - DATE '1970-01-01'"),
    "TIMESTAMP": ({"type": "long", "logicalType": "local-timestamp-micros"}, "epoch_us({})"),
    "DECIMAL(12,2)": ({"type": "bytes", "logicalType": "decimal", "precision": 12, "scale": 2},
                      "unhex(printf('%012x', ({} * 100)::BIGINT))"),
}


def _write_avro(source: Path, folder: Path) -> None:
    with open_peer({"views": f"'{source}'"}) as peer:
        columns = {name: _AVRO_TYPES[kind] for name, kind, *_ in peer.run("DESCRIBE views").rows}
        rows = peer.run(f"SELECT {', '.join(sql.format(name) for name, (_, sql) in columns.items())} FROM views").rows
    schema = avro.record(**{name: ["null", kind] for name, (kind, _) in columns.items()})
    (folder / "views.avro").write_bytes(avro.container(schema, rows, "snappy"))


def _write_small_files(folder: Path) -> None:
    with _open_script("weblog", 0.5) as peer:
        peer.run(f"SET threads = 1; CREATE TABLE dealt AS SELECT *, rowid * {SMALL_FILES} // 1000000 AS n FROM views")
        for number in range(SMALL_FILES):
            _export(peer, f"(SELECT * EXCLUDE (n) FROM dealt WHERE n = {number})", folder / f"{number:05}.parquet")


def _write_tiny(folder: Path) -> None:
    with open_peer() as peer:
        _export(peer, "(SELECT n::INTEGER AS id, 'name ' || n % 5 AS name FROM range(100) r(n))", folder / "0.parquet")


class Datasets:
    def __init__(self, home: Path, scale: float) -> None:
        self.home = home
        self.scale = scale

    def _folder(self, name: str, write: Callable[[Path], None]) -> Path:
        folder = self.home / name
        if not folder.exists():
            print(f"Writing {folder}...", file=sys.stderr)
            draft = self.home / f"{name}.draft"
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            write(draft)
            draft.rename(folder)
        return folder

    def _scaled(self, name: str, write: Callable[[float, Path], None], scale: float | None = None) -> Path:
        scale = scale or self.scale
        return self._folder(f"{name}-{scale:g}", partial(write, scale))

    def tpch(self, scale: float | None = None) -> Path:
        return self._scaled("tpch", _write_tpch, scale)

    def weblog(self) -> Path:
        return self._scaled("weblog", _write_weblog)

    def claims(self) -> Path:
        return self._scaled("claims", _write_claims)

    def events(self) -> Path:
        """The same nested records as events.jsonl and events.parquet."""
        return self._scaled("events", _write_events)

    def flat(self) -> Path:
        """The same page views, an eighth as many as weblog's, as views.parquet, views.csv and views.jsonl."""
        return self._scaled("flat", _write_flat)

    def avro(self) -> Path:
        """Those page views again, as views.avro."""
        return self._folder(f"avro-{self.scale:g}", partial(_write_avro, self.flat() / "views.parquet"))

    def small_files(self) -> Path:
        """A million page views, whatever the scale."""
        return self._folder("small-files", _write_small_files)

    def tiny(self) -> Path:
        return self._folder("tiny", _write_tiny)
