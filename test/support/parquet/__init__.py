"""A small Parquet writer that shares no code with the reader under test.

    parquet.write(path, [Column("id", types.INT64), Column("name", types.STRING)],
                  [(1, "a"), (2, None)], compression="zstd", row_group_rows=1)
"""

from . import types
from .schema import Column
from .writer import Options, encode, write

__all__ = ["Column", "Options", "encode", "types", "write"]
