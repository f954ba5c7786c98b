"""Extreme and awkward values of every type, as text."""

from itertools import cycle, islice

from .sandbox import postgres_version

# Column name: its type, and values that Parquet's own type for it can hold.
COLUMNS = {
    "b": ("boolean", ["true", "false"]),
    "i2": ("smallint", ["0", "1", "-1", "2", "7", "-7", "100", "32767", "-32768"]),
    "i4": ("integer", ["0", "1", "-1", "2", "7", "-7", "100", "46341", "32768", "2147483647", "-2147483648"]),
    "i8": ("bigint", ["0", "1", "-1", "2", "7", "-7", "2147483648", "3037000500", "9007199254740993",
                      "9223372036854775807", "-9223372036854775808"]),
    "f4": ("real", ["0", "-0", "1", "-1", "0.1", "0.5", "2.5", "16777216", "1e-45", "3.4028235e38", "-3.4028235e38",
                    "NaN", "Infinity", "-Infinity"]),
    "f8": ("double precision", ["0", "-0", "1", "-1", "0.1", "0.5", "2.5", "-3.5", "1e15", "9007199254740992",
                                "5e-324", "1.7976931348623157e308", "-1e308", "NaN", "Infinity", "-Infinity"]),
    "n9": ("numeric(9,2)", ["0", "1", "-1", "0.01", "0.5", "2.5", "-2.5", "3", "7", "9999999.99", "-9999999.99"]),
    "n18": ("numeric(18,4)", ["0", "1", "-1", "0.0001", "0.3333", "2.5", "7", "9" * 14 + ".9999",
                              "-" + "9" * 14 + ".9999"]),
    "n38": ("numeric(38,10)", ["0", "1", "-1", "1e-10", "2.5", "7", "9223372036854775808", "9" * 28 + "." + "9" * 10,
                               "-" + "9" * 28 + "." + "9" * 10]),
    "n60": ("numeric(60,20)", ["0", "1", "-7", "1e-20", "2.5", str(2**127), "-" + "9" * 40 + "." + "9" * 20]),
    "t": ("text", ["", " ", "a", "A", "b", "B", "Z", "ab", "a b", "a ", " a", "é", "e\u0301", "É", "ß", "İ", "ǅ",
                   "日本語", "😀", "5%", "5\\x", "a_b", "it's", "7", "-12", "1.5", "line\nbreak", "twelve bytes",
                   "twelve bytes+", "twelve bytes-", "long " * 60]),
    "vc": ("varchar(8)", ["", "a", "A", "a ", "ab", "é", "7", "12345678"]),
    "c": ("char(4)", ["", "a", "A", " a", "ab", "abcd", "é", "7"]),
    "bin": ("bytea", ["\\x", "\\x00", "\\x0000", "\\x61", "\\x7f", "\\x80", "\\xff", "\\x" + "ab" * 20]),
    "u": ("uuid", ["0" * 32, "0" * 31 + "1", "7" + "f" * 31, "8" + "0" * 31, "f" * 32,
                   "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"]),
    "d": ("date", ["1970-01-01", "1969-12-31", "2000-01-01", "2000-02-29", "2021-01-03", "2024-01-31", "2024-12-30",
                   "1582-10-10", "0001-01-01", "0001-12-31 BC", "4713-01-01 BC", "9999-12-31", "5874897-12-31"]),
    "tm": ("time", ["00:00", "00:00:00.000001", "01:30", "12:00", "12:34:56.789", "23:59:59.999999"]),
    "ts": ("timestamp", ["1970-01-01", "1969-12-31 23:59:59.999999", "2000-01-01", "1999-12-31 23:59:59.5",
                         "2024-02-29 12:34:56.789", "2024-03-10 02:30", "2024-11-03 01:30", "2024-01-31 23:00",
                         "0001-01-01", "0044-03-15 12:00 BC", "4713-01-01 BC", "9999-12-31 23:59:59.999999",
                         "294246-12-31 23:59:59"]),
    "tz": ("timestamptz", ["1970-01-01 00:00Z", "1969-12-31 23:59:59.999999Z", "2000-01-01 00:00Z",
                           "2024-03-10 06:59:59Z", "2024-03-10 07:00Z", "2024-11-03 05:30Z", "2024-11-03 06:30Z",
                           "1883-11-18 16:00Z", "2100-07-01 12:00Z", "0001-01-01 00:00Z", "4713-01-02 00:00Z BC",
                           "294246-12-30 00:00Z"]),
    "iv": ("interval", ["0", "0.001 s", "1 s", "90 min", "1 day", "24 h", "30 days", "1 mon", "1 year", "360 days",
                        "1 year 2 mons 3 days 04:05:06.789", "1000 h", "100000 years"]),
    "j": ("jsonb", ["null", "1", "1.50", "true", '"a"', "[]", "{}", '[1, "a", null]', '{"a": 1, "b": {"c": [2]}}']),
}

# What JSON files can hold besides.
BEYOND_PARQUET = {
    "n": ("numeric", ["0", "0.00", "1", "1.0", "1.00", "-1.5", "0.1", "1e-40", "1e40", str(2**127), "9" * 80 + ".5",
                      "NaN", "Infinity", "-Infinity"]),
    "d": ("date", ["infinity", "-infinity"]),
    "tm": ("time", ["24:00"]),
    "ts": ("timestamp", ["infinity", "-infinity", "294276-12-31 23:59:59.999999"]),
    "tz": ("timestamptz", ["infinity", "-infinity"]),
    "iv": ("interval", ["-1 day", "1 mon -30 days", "-0.000001 s", "-1 year +1 h", "178000000 years"]),
}
if postgres_version() >= 17:
    BEYOND_PARQUET["iv"][1].extend(["infinity", "-infinity"])


def pools(file_format: str) -> dict[str, tuple[str, list[str]]]:
    """Each column's type and values, for "parquet" or "json"."""
    result = dict(COLUMNS)
    if file_format == "json":
        for name, (type_name, values) in BEYOND_PARQUET.items():
            result[name] = type_name, COLUMNS.get(name, (type_name, []))[1] + values
    return result


def table(file_format: str, latin1: bool = False) -> tuple[str, list[tuple[object, ...]]]:
    """The columns and rows of a table in which `id` is unique and each value, NULL too, comes at least twice."""
    columns = pools(file_format)
    count = 2 * (max(len(values) for _, values in columns.values()) + 1)
    filled = [
        islice(cycle([*(v for v in values if not latin1 or max(v, default="") <= "\xff"), None]), count)
        for _, values in columns.values()
    ]
    declaration = ", ".join(["id integer", *(f"{name} {type_name}" for name, (type_name, _) in columns.items())])
    return declaration, list(zip(range(1, count + 1), *filled))
