"""A Lake with no drill_fdw in it, to check the test machinery itself."""

from pathlib import Path

from .daemon import Cluster
from .lake import Lake


class HeapLake(Lake):
    """In place of each foreign table it has an unanalyzed heap table, with the rows in reverse order."""

    def _create_server(self, cluster: Cluster | None) -> None:
        """Heap tables need none."""

    def _drop_copy(self, name: str) -> None:
        self.execute(f"DROP TABLE IF EXISTS {self.files_schema}.{name} CASCADE")

    def foreign_table(self, name: str, columns: str, path: Path | str, **options: str) -> None:
        rows = f"SELECT * FROM {self.heap_schema}.{name} ORDER BY ctid DESC"
        self.execute(f"CREATE TABLE {self.files_schema}.{name} AS {rows}")
