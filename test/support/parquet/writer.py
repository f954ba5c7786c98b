"""Lays out pages, column chunks, row groups and the footer. Field numbers are those of parquet.thrift."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from . import encodings, thrift
from .bloom import bloom_filter
from .codecs import CODECS
from .schema import Column, Entry, Leaf
from .statistics import statistics
from .thrift import I64, Struct
from .types import Physical

MAGIC = b"PAR1"
DATA_PAGE, DICTIONARY_PAGE, DATA_PAGE_V2 = 0, 2, 3

Item = TypeVar("Item")


@dataclass(frozen=True)
class Options:
    compression: str = "none"  # a key of CODECS
    dictionary: bool = True
    dictionary_limit: int = 2**16  # entries; the pages that would pass it fall back to `encoding`
    encoding: str = "plain"  # a key of VALUE_ENCODINGS
    page_version: int = 1
    page_rows: int = 20_000
    row_group_rows: int = 100_000
    statistics: bool = True
    page_index: bool = False
    bloom_filter: bool = False
    checksums: bool = False
    old_levels: bool = False  # BIT_PACKED, in pages of version 1
    page_entries: int | None = None  # in place of page_rows: pages then end within rows
    edit_footer: Callable[[Struct], None] | None = None  # may change the FileMetaData before it is written


def _slices(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    return (items[start:start + size] for start in range(0, len(items), size))


def _present(entries: Iterable[Entry]) -> list[Any]:
    return [entry.value for entry in entries if entry.value is not None]


class _ChunkWriter:
    def __init__(self, out: bytearray, leaf: Leaf, options: Options) -> None:
        self.out = out
        self.leaf = leaf
        self.options = replace(options, **leaf.options)
        self.codec, self.compress = CODECS[self.options.compression]
        self.uncompressed_size = 0
        self.page_counts: Counter[tuple[int, int]] = Counter()  # by page type and encoding
        self.page_starts: list[int] = []  # of the data pages

    def write(self) -> Struct:
        """Returns the ColumnChunk."""
        pages = [[entry for row in rows for entry in row] for rows in _slices(self.leaf.rows, self.options.page_rows)]
        if self.options.page_entries:
            pages = list(_slices([entry for page in pages for entry in page], self.options.page_entries))
        start = len(self.out)
        coded_pages = self._write_dictionary(pages)
        data_start = len(self.out)
        for entries, codes in zip(pages, coded_pages):
            self._write_data_page(entries, encodings.RLE_DICTIONARY, codes)
        encoding, encode_values = encodings.VALUE_ENCODINGS[self.options.encoding]
        for entries in pages[len(coded_pages):]:
            self._write_data_page(entries, encoding, encode_values(self.leaf.type.physical, _present(entries)))

        metadata = {
            1: int(self.leaf.type.physical),
            2: sorted({encodings.RLE, *(used for _, used in self.page_counts)}),
            3: self.leaf.path,
            4: self.codec,
            5: I64(sum(map(len, pages))),
            6: I64(self.uncompressed_size),
            7: I64(len(self.out) - start),
            9: I64(data_start),
            11: I64(start) if coded_pages else None,
            12: self._statistics([entry for entries in pages for entry in entries]),
            13: [{1: kind, 2: used, 3: count} for (kind, used), count in self.page_counts.items()],
        }
        chunk = {2: I64(0), 3: metadata}
        if self.options.page_index:
            chunk |= self._write_page_index(pages)
        if self.options.bloom_filter:
            metadata[14] = I64(len(self.out))
            self.out += bloom_filter(self.leaf.type.physical, [value for page in pages for value in _present(page)])
        return chunk

    def _write_page_index(self, pages: list[list[Entry]]) -> Struct:
        """Returns the ColumnChunk's fields that point to it."""
        ends = [*self.page_starts[1:], len(self.out)]
        locations = [{1: I64(start), 2: end - start, 3: I64(number * self.options.page_rows)}
                     for number, (start, end) in enumerate(zip(self.page_starts, ends))]
        figures = [statistics(self.leaf.type, page) for page in pages]
        offsets = thrift.encode({1: locations})
        columns = thrift.encode({
            1: [5 not in page for page in figures],
            2: [page.get(6, b"") for page in figures],
            3: [page.get(5, b"") for page in figures],
            4: 0,
            5: [page[3] for page in figures],
        })
        start = len(self.out)
        self.out += offsets + columns
        return {4: I64(start), 5: len(offsets), 6: I64(start + len(offsets)), 7: len(columns)}

    def _statistics(self, entries: list[Entry]) -> Struct | None:
        return statistics(self.leaf.type, entries) if self.options.statistics else None

    def _write_dictionary(self, pages: list[list[Entry]]) -> list[bytes]:
        """Returns the encoded values of the leading pages that the dictionary covers."""
        physical = self.leaf.type.physical
        if not self.options.dictionary or physical == Physical.BOOLEAN:
            return []
        dictionary: dict[bytes, int] = {}  # keyed by bytes, to tell -0 from 0 and to match NaN
        coded_pages = []
        for entries in pages:
            values = [encodings.plain(physical, [value]) for value in _present(entries)]
            if len(dictionary) + len(set(values).difference(dictionary)) > self.options.dictionary_limit:
                break
            codes = [dictionary.setdefault(value, len(dictionary)) for value in values]
            coded_pages.append(encodings.dictionary_codes(codes, len(dictionary)))
        if coded_pages:
            header = {1: DICTIONARY_PAGE, 7: {1: len(dictionary), 2: encodings.PLAIN}}
            self._write_page(header, encodings.PLAIN, b"", b"".join(dictionary))
        return coded_pages

    def _write_data_page(self, entries: list[Entry], encoding: int, values: bytes) -> None:
        self.page_starts.append(len(self.out))
        old = self.options.old_levels
        encode_levels = encodings.old_bit_pack if old else encodings.hybrid
        repetitions, definitions = (
            encode_levels([entry[which] for entry in entries], greatest.bit_length()) if greatest else b""
            for which, greatest in enumerate((self.leaf.max_repetition, self.leaf.max_definition))
        )
        if self.options.page_version == 1:
            parts = (part for part in (repetitions, definitions) if part)
            levels = b"".join(parts if old else map(encodings.with_length, parts))
            of_levels = encodings.BIT_PACKED if old else encodings.RLE
            header = {1: len(entries), 2: encoding, 3: of_levels, 4: of_levels, 5: self._statistics(entries)}
            self._write_page({1: DATA_PAGE, 5: header}, encoding, b"", levels + values)
        else:
            header = {
                1: len(entries),
                2: len(entries) - len(_present(entries)),
                3: sum(entry.repetition == 0 for entry in entries),
                4: encoding,
                5: len(definitions),
                6: len(repetitions),
                8: self._statistics(entries),
            }
            self._write_page({1: DATA_PAGE_V2, 8: header}, encoding, repetitions + definitions, values)

    def _write_page(self, header: Struct, encoding: int, never_compressed: bytes, body: bytes) -> None:
        stored = never_compressed + self.compress(body)
        size = len(never_compressed) + len(body)
        checksum = (zlib.crc32(stored) ^ 2**31) - 2**31 if self.options.checksums else None
        encoded_header = thrift.encode({**header, 2: size, 3: len(stored), 4: checksum})
        self.out += encoded_header + stored
        self.uncompressed_size += len(encoded_header) + size
        self.page_counts[header[1], encoding] += 1


def _write_row_group(
    out: bytearray, columns: Sequence[Column], rows: Sequence[Sequence[Any]], options: Options
) -> Struct:
    leaves = [leaf for column, values in zip(columns, zip(*rows), strict=True) for leaf in column.shred(values)]
    chunks = [_ChunkWriter(out, leaf, options).write() for leaf in leaves]
    return {1: chunks, 2: I64(sum(chunk[3][6] for chunk in chunks)), 3: I64(len(rows))}


def encode(columns: Sequence[Column], rows: Iterable[Sequence[Any]], **settings: Any) -> bytes:
    """The bytes of a file. The settings are the fields of Options."""
    options = Options(**settings)
    out = bytearray(MAGIC)
    groups = [_write_row_group(out, columns, part, options) for part in _slices(list(rows), options.row_group_rows)]
    elements = [element for column in columns for element in column.schema_elements()]
    footer: Struct = {
        1: options.page_version,
        2: [{4: "schema", 5: len(columns)}, *elements],
        3: I64(sum(group[3] for group in groups)),
        4: groups,
        6: "drill_fdw tests version 1.0.0",
        7: [{1: {}} for element in elements if element.get(1) is not None],
    }
    if options.edit_footer:
        options.edit_footer(footer)
    encoded = thrift.encode(footer)
    return bytes(out) + encoded + len(encoded).to_bytes(4, "little") + MAGIC


def write(path: Path, columns: Sequence[Column], rows: Iterable[Sequence[Any]], **settings: Any) -> Path:
    """Writes a file, and its folder if need be. The settings are the fields of Options."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(encode(columns, rows, **settings))
    return path
