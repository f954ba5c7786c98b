"""Runs under a Python that has DuckDB: answers pickled statements on standard input with their rows and times."""

import importlib
import pickle
import sys
import time


def main() -> None:
    duckdb = importlib.import_module("duckdb")
    db = duckdb.connect()
    while True:
        try:
            sql = pickle.load(sys.stdin.buffer)
        except EOFError:
            return
        wall, cpu = time.perf_counter(), time.process_time()
        try:
            reply = db.execute(sql).fetchall(), time.perf_counter() - wall, time.process_time() - cpu
        except duckdb.Error as error:
            pickle.dump(str(error), sys.stdout.buffer)
        else:
            pickle.dump(reply, sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
