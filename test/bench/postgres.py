"""A live table in another database, read through drill_fdw and through postgres_fdw."""

from functools import partial

from support.transfers import transferring

from .measure import Failure, Run, print_table
from .session import Client, Session

ROWS_PER_SCALE = 5_000_000
LARGE_FETCH = 50_000
SCHEMAS = ("drilled", "fetched", "fetched_large")

ACCOUNTS = """
    DROP TABLE IF EXISTS accounts;
    CREATE UNLOGGED TABLE accounts AS
    SELECT n::bigint AS id, (n % 1000)::int AS branch, 100::numeric(12,2) AS balance, 'holder ' || n AS holder,
           timestamptz '2020-01-01Z' + n * interval '7 s' AS opened
    FROM generate_series(1, {rows}) n;
    CREATE INDEX ON accounts (id)"""

# postgres_fdw would have the source compute a plain aggregate. OFFSET 0 makes it pull the rows.
PULLS = {
    "All rows, to a client": "TABLE {}.accounts",
    "All rows, into PostgreSQL's executor": "SELECT count(pg_column_size(a)) FROM (TABLE {}.accounts OFFSET 0) a",
}
TOTAL = "SELECT count(*), sum(balance), sum(id) FROM {}.accounts"


def _import(session: Session, client: Client) -> None:
    client.run("CREATE EXTENSION IF NOT EXISTS postgres_fdw")
    place = f"host '{session.stage.server.folder}', port '5432', dbname 'postgres'"
    wrappers = [f"drill_fdw OPTIONS ({place})", f"postgres_fdw OPTIONS ({place})",
                f"postgres_fdw OPTIONS ({place}, fetch_size '{LARGE_FETCH}')"]
    for name, wrapper in zip(SCHEMAS, wrappers):
        client.run(f"""CREATE SERVER {name} FOREIGN DATA WRAPPER {wrapper}; CREATE SCHEMA {name};
                       CREATE USER MAPPING FOR CURRENT_USER SERVER {name} OPTIONS (user 'postgres');
                       IMPORT FOREIGN SCHEMA public LIMIT TO (accounts) FROM SERVER {name} INTO {name}""")


def _checked_total(client: Client, schema: str, rows: int) -> Run:
    run = client.run(TOTAL.format(schema))
    if run.rows != [(rows, 100 * rows, rows * (rows + 1) // 2)]:
        raise Failure(f"{schema} gives {run.rows} while the table is being written")
    return run


def postgres(session: Session) -> None:
    """A table in another database, beside postgres_fdw"""
    rows = int(ROWS_PER_SCALE * session.data.scale)
    server = session.stage.server
    server.execute(ACCOUNTS.format(rows=rows))
    server.execute("VACUUM ANALYZE accounts")
    with session.lake() as client:
        _import(session, client)
        times = {
            name: session.judge.race([partial(client.run, sql.format(s), sql.startswith("SELECT")) for s in SCHEMAS])
            for name, sql in PULLS.items()
        }
        with transferring(server.connect(), rows, pause=0.005) as writer:
            totals = session.judge.race([partial(_checked_total, client, schema, rows) for schema in SCHEMAS])
        client.run(f"DROP SERVER {', '.join(SCHEMAS)} CASCADE; DROP SCHEMA {', '.join(SCHEMAS)}")
    server.execute("DROP TABLE accounts")

    measured = {**times, "Sums under writes, which postgres_fdw has the source compute": totals}
    lines: list[list[str | float]] = [[name, *figures] for name, figures in measured.items()]
    print_table([f"{rows:,} rows", "drill_fdw, ms", "postgres_fdw, ms", f"With `fetch_size` {LARGE_FETCH}, ms"], lines)
    print(f"- The sums were exact in every run, during {writer.committed} transfers.")
    for name, (ours, theirs, _) in times.items():
        session.judge.at_least(f"{name}, speed-up over postgres_fdw", theirs / ours, 2)
