"""A client that binds parameters, as most drivers do. psycopg2 writes them into the query's text."""

import ctypes
from collections.abc import Sequence
from ctypes import c_char_p, c_int, c_void_p
from typing import NamedTuple

from .lake import Lake

TEXT, BINARY = 0, 1
_PG_DIAG_SQLSTATE = ord("C")

_library = ctypes.CDLL("libpq.so.5")
for _name, _result, _arguments in [
    ("PQconnectdb", c_void_p, [c_char_p]),
    ("PQstatus", c_int, [c_void_p]),
    ("PQerrorMessage", c_char_p, [c_void_p]),
    ("PQfinish", None, [c_void_p]),
    ("PQprepare", c_void_p, [c_void_p, c_char_p, c_char_p, c_int, c_void_p]),
    ("PQexecParams", c_void_p, [c_void_p, c_char_p, c_int, c_void_p, c_void_p, c_void_p, c_void_p, c_int]),
    ("PQexecPrepared", c_void_p, [c_void_p, c_char_p, c_int, c_void_p, c_void_p, c_void_p, c_int]),
    ("PQresultErrorField", c_char_p, [c_void_p, c_int]),
    ("PQcmdStatus", c_char_p, [c_void_p]),
    ("PQntuples", c_int, [c_void_p]),
    ("PQnfields", c_int, [c_void_p]),
    ("PQftype", ctypes.c_uint, [c_void_p, c_int]),
    ("PQfformat", c_int, [c_void_p, c_int]),
    ("PQgetisnull", c_int, [c_void_p, c_int, c_int]),
    ("PQgetlength", c_int, [c_void_p, c_int, c_int]),
    ("PQgetvalue", c_void_p, [c_void_p, c_int, c_int]),
    ("PQclear", None, [c_void_p]),
]:
    getattr(_library, _name).restype = _result
    getattr(_library, _name).argtypes = _arguments


class Result(NamedTuple):
    sqlstate: bytes | None
    tag: bytes
    columns: list[tuple[int, int]]  # types and formats
    rows: list[tuple[bytes | None, ...]]


def _value(result: int, row: int, column: int) -> bytes | None:
    if _library.PQgetisnull(result, row, column):
        return None
    return ctypes.string_at(_library.PQgetvalue(result, row, column), _library.PQgetlength(result, row, column))


def _take(result: int) -> Result:
    columns = range(_library.PQnfields(result))
    taken = Result(
        _library.PQresultErrorField(result, _PG_DIAG_SQLSTATE), _library.PQcmdStatus(result),
        [(_library.PQftype(result, column), _library.PQfformat(result, column)) for column in columns],
        [tuple(_value(result, row, column) for column in columns) for row in range(_library.PQntuples(result))],
    )
    _library.PQclear(result)
    return taken


def _texts(values: Sequence[str | None]) -> object:
    return (c_char_p * len(values))(*(None if value is None else value.encode() for value in values))


class Client:
    """A connection to a Lake, in which names mean the tables of `schema`."""

    def __init__(self, lake: Lake, schema: str) -> None:
        self.connection = _library.PQconnectdb(
            f"host={lake.postgres.folder} port=5432 dbname={lake.database} user=postgres client_encoding=UTF8".encode())
        assert _library.PQstatus(self.connection) == 0, _library.PQerrorMessage(self.connection)
        for setting in {**lake.settings, "search_path": schema}.items():
            assert self.execute("SELECT set_config($1, $2, false)", setting).sqlstate is None

    def close(self) -> None:
        _library.PQfinish(self.connection)

    def execute(self, sql: str, values: Sequence[str | None] = (), result_format: int = TEXT) -> Result:
        return _take(_library.PQexecParams(
            self.connection, sql.encode(), len(values), None, _texts(values), None, None, result_format))

    def prepare(self, name: str, sql: str) -> None:
        assert _take(_library.PQprepare(self.connection, name.encode(), sql.encode(), 0, None)).sqlstate is None

    def execute_prepared(self, name: str, values: Sequence[str | None], result_format: int = TEXT) -> Result:
        return _take(_library.PQexecPrepared(
            self.connection, name.encode(), len(values), _texts(values), None, None, result_format))
