"""CSV and TSV files: the same rows as COPY reads, what attach infers, and what bad files say."""

import gzip
import random
from datetime import date
from decimal import Decimal

import pytest
import zstandard


def like_copy(db, folder, columns, content, **options):
    """Makes table t of the content twice: by COPY, and as a foreign table with the same options."""
    path = folder / "t.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    db.heap_table("t", columns, [])
    listed = "".join(f", {name} %s" for name in options)
    with db.on_heap():
        db.execute(f"COPY t FROM %s (FORMAT csv{listed})", [str(path), *options.values()])
    db.foreign_table("t", columns, path, **options)


def attach(db, folder, content, name="t.csv", options="{}"):
    """Returns the inferred columns."""
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    db.execute("DROP FOREIGN TABLE IF EXISTS a")
    db.execute("SELECT drill.attach('a', %s, server => %s, options => %s)", [str(folder), db.server, options])
    return db.value(
        "SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum)"
        " FROM pg_attribute WHERE attrelid = 'a'::regclass AND attnum > 0"
    )


def recorded(db):
    options = db.value("SELECT ftoptions FROM pg_foreign_table WHERE ftrelid = 'a'::regclass")
    return sorted(option for option in options if not option.startswith("path="))


def declare(db, folder, columns, content, **options):
    (folder / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    db.foreign_table("t", columns, folder / "t.csv", **options)


def test_every_type_as_copy_writes_it(local_db, folder):
    db = local_db
    db.extremes("x")
    columns = db.value(
        "SELECT string_agg(quote_ident(attname) || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum)"
        " FROM pg_attribute WHERE attrelid = 'x'::regclass AND attnum > 0"
    )
    with db.on_heap(), db.connection.cursor() as cursor, open(folder / "x.csv", "wb") as file:
        cursor.copy_expert("COPY x TO STDOUT (FORMAT csv, HEADER)", file)
    db.foreign_table("x", columns, folder / "x.csv")
    assert db.same("SELECT * FROM x")


SPELLINGS = {
    "smallint": ["0", "-0", "32767", "-32768", " 7 ", "+7", "007"],
    "integer": ["2147483647", "-2147483648", "12345678", "123456789"],
    "bigint": ["9223372036854775807", "-9223372036854775808", "999999999999999999", "1234567890123456"],
    "numeric": ["1.50", "-0.00", "007.5", ".5", "5.", "1e3", "NaN", "12345678.9", "1234567890123456.78", "1" * 40],
    "numeric(9,2)": ["1.50", "1.5", "1", "1.555", "-0.001", "9999999.99", "0000000001.00"],
    "numeric(30,20)": ["1.5", "-1234567890.12345678"],
    "float8": ["0.1", "-0", "-0.0", "123456789.012345", "0.30000000000000004", "1e-300", "Infinity"],
    "date": ["2024-02-29", "0001-01-01", "9999-12-31", "2024/03/01", "20240301", "infinity"],
    "timestamp": ["2024-02-29 23:59:59", "1999-12-31T00:00:00.5", "2024-01-01 24:00:00", "2024-01-01 01:02:03.1234567"],
    "varchar(3)": ["abc", "äöü", "ab    "],
    "integer[]": ["{}", '"{1, NULL ,3}"', '" { ""4"" } "'],
    "text[]": ['"{a b ,""NULL"",null,"""",\\,x,""q\\""""}"'],
}


@pytest.mark.parametrize("type", SPELLINGS)
def test_spellings(local_db, folder, type):
    for values in [SPELLINGS[type], *([value] for value in SPELLINGS[type])]:
        like_copy(local_db, folder, f"k int, v {type}", "0,\n" + "".join(f"1,{value}\n" for value in values))
        local_db.same("SELECT k, v FROM t", whole=False)


@pytest.mark.parametrize(
    "type, value, code",
    [
        ("smallint", "32768", "22003"),
        ("integer", "2147483648", "22003"),
        ("bigint", "1.0", "22P02"),
        ("bigint", "-", "22P02"),
        ("numeric(4,2)", "100.00", "22003"),
        ("numeric", "1.2.3", "22P02"),
        ("date", "2023-02-29", "22008"),
        ("timestamp", "2024-01-01 10:61:00", "22008"),
        ("varchar(2)", "abc", "22001"),
        ("integer[]", "{1", "22P02"),
    ],
)
def test_bad_value_names_its_place(local_db, folder, type, value, code):
    declare(local_db, folder, f"k text, v {type}", f'k,v\n"two\nlines",\nx,{value}\n')
    error = local_db.error("SELECT v FROM t")
    assert error.pgcode == code
    assert f'file "{folder}/t.csv", line 4, column "v": ' in error.diag.message_primary
    assert local_db.value("SELECT count(k) FROM t") == 2


@pytest.mark.parametrize(
    "content, options",
    [
        ('a,""\n"b,""c""\n",\n,"\r\n"\n x , "y,z" ', {}),
        ('a,b\r\n"c","d"\r\n,\r\n', {}),
        ('a,b\r"c\n",d\r', {}),
        ('a"b,c"d,"e"f"g"\n', {"quote": '"'}),
        ("'a;''b';\"\n", {"quote": "'", "delimiter": ";"}),
        ('"a\\"b\\\\","c\\d"\ne\\,"""\\""\n', {"escape": "\\"}),
        ('NA,"NA"\n,NAN\n', {"null": "NA"}),
        ("x,y\n1,2\n", {"header": "true"}),
        ("p,q\n1,2\n", {"header": "false"}),
        ("é,€\n".encode("cp1252"), {"encoding": "WIN1252"}),
        ("表,ソ\n".encode("shift_jis") * 20000, {"encoding": "SJIS"}),
        ("", {}),
    ],
    ids=range(12),
)
def test_options_mean_what_they_do_to_copy(local_db, folder, content, options):
    like_copy(local_db, folder, "p text, q text", content, **options)
    local_db.same("SELECT p, q FROM t")


def test_blank_line_of_one_column_is_null(local_db, folder):
    like_copy(local_db, folder, "p text", 'a\n\n""\nb')
    assert len(local_db.same("SELECT p FROM t")) == 4


def test_ranges_that_start_inside_quotes(db, folder):
    """The quoted text looks like records, so only a count of all quotes before a range can tell."""
    chance = random.Random(1)
    lines = [f'{n},"' + '7,""x"",8\n' * chance.choice([0, 1, 50, 3000]) + f'",{n % 9}\n' for n in range(1500)]
    lines.insert(700, '-1,"' + "1,2,3\n" * 3_000_000 + '",0\n')
    like_copy(db, folder, "k int, v text, w int", "".join(lines))
    for _ in range(2):
        db.same("SELECT count(*), sum(k), sum(length(v) * w) FROM t")


@pytest.mark.parametrize("shift", [-1, 0, 1])
def test_line_end_at_the_edge_of_a_range(local_db, folder, shift):
    declare(local_db, folder, "v text", "x" * (63 + shift) + "\n" + ("y" * 63 + "\n") * 131080, header="false")
    assert local_db.execute("SELECT count(*), sum(length(v)) FROM t") == [(131081, 131081 * 63 + shift)]


def test_columns_go_by_name_across_files(local_db, folder):
    (folder / "1.csv").write_text("id,Name\n1,a\n")
    (folder / "2.tsv.gz").write_bytes(gzip.compress(b"extra\tname\tid\nx\tb\t2.5\n"))
    (folder / "3.csv.zst").write_bytes(zstandard.compress(b"id\n3\n"))
    assert attach(local_db, folder, "", "4.csv") == "id numeric, Name text, extra text"
    assert recorded(local_db) == []
    assert local_db.execute("SELECT * FROM a ORDER BY 1") == [(1, "a", None), (2.5, "b", "x"), (3, None, None)]


def test_positions_leave_out_folder_keys_and_meta_columns(local_db, folder):
    (folder / "year=2024").mkdir()
    (folder / "year=2024" / "a.csv").write_text("1,x\n")
    local_db.foreign_table("t", "f text OPTIONS (meta 'filename'), year int, k int, v text", folder)
    assert local_db.execute("SELECT * FROM t") == [("a.csv", 2024, 1, "x")]
    local_db.execute("ALTER FOREIGN TABLE t DROP k, DROP year")
    assert "has 2 columns, but the table has 1" in local_db.error("SELECT v FROM t").diag.message_primary


def test_value_that_spells_a_column_is_no_header(local_db, folder):
    declare(local_db, folder, "k int, v text", "1,v\n")
    assert local_db.execute("SELECT * FROM t") == [(1, "v")]


def test_refresh_adds_names_only_to_a_table_that_goes_by_them(local_db, folder):
    declare(local_db, folder, "k int", "k,v\n1,x\n")
    assert [name for name, *_ in local_db.execute("SELECT * FROM drill.refresh('t')")] == ["v"]
    declare(local_db, folder, "p int, q text", "k,v\n1,x\n", header="true")
    assert local_db.execute("SELECT * FROM drill.refresh('t')") == []
    assert local_db.execute("SELECT * FROM t") == [(1, "x")]


def test_import_records_each_table_s_dialect(local_db, folder):
    (folder / "a.csv").write_text("1;x\n")
    (folder / "b.tsv").write_text("k\tv\n2\ty\n")
    local_db.execute("DROP FOREIGN TABLE IF EXISTS a")
    local_db.execute(
        f"IMPORT FOREIGN SCHEMA f FROM SERVER {local_db.server} INTO {local_db.files_schema} OPTIONS (path '{folder}')"
    )
    assert recorded(local_db) == ["delimiter=;", "header=false"]
    assert local_db.execute("SELECT * FROM a UNION ALL SELECT k, v FROM b ORDER BY 1") == [(1, "x"), (2, "y")]


def test_records_and_paths_as_json(local_db, folder):
    columns = "r jsonb OPTIONS (field '$'), j jsonb, n int OPTIONS (field 'j.a.b')"
    declare(local_db, folder, columns, 'k,j\n1," {""A"": {""b"": 5}}"\n,\n')
    assert local_db.execute("SELECT r ->> 'k', j -> 'A', n FROM t") == [("1", {"b": 5}, 5), (None, None, None)]


@pytest.mark.parametrize(
    "values, type",
    [
        (["1", "-2", "", '""', '"3"', " 4"], "bigint"),
        (["1"] * 50000 + ["0.5"], "numeric"),
        (["9223372036854775808"], "numeric"),
        (["1.234", "1e-5", "NaN"], "numeric"),
        (["TRUE", "false"], "boolean"),
        (["2024-01-02"], "date"),
        (["2024-01-02", "2024-01-02 10:00"], "timestamp without time zone"),
        (["2024-01-02T10:00:00Z"], "timestamp with time zone"),
        *((["1", odd], "text") for odd in ["007", "+49", '"1,234"', "true", "2024-01-02", "1e9999", "-", "1."]),
        *(([odd], "text") for odd in ["01/02/2024", "2024-02-30", "Nan", ""]),
    ],
    ids=lambda value: value if isinstance(value, str) else value[-1],
)
def test_inferred_types(local_db, folder, values, type):
    assert attach(local_db, folder, "k,v\n" + "".join(f"1,{value}\n" for value in values)) == f"k bigint, v {type}"
    assert len(local_db.execute("SELECT v FROM a")) == len(values)


@pytest.mark.parametrize(
    "content, options",
    [
        ("n,day,price\nä b,2024-01-02,1.50\n", []),
        ("\ufeffn;day;price\r\nä b;2024-01-02;1.50\r\n\r\n", ["delimiter=;"]),
        ("n\tday\tprice\r\nä b\t2024-01-02\t1.50".encode("utf-16"), ["delimiter=\t"]),
        ('"n"|" day"|price \r"ä b"|"2024-01-02"|"1.50"\r', ["delimiter=|"]),
        ("Report,,\n,,\nn,day,price\nä b,2024-01-02,1.50\n", ["skip_rows=2"]),
        ("sep=,\nn,day,price\nä b,2024-01-02,1.50\n", ["skip_rows=1"]),
    ],
    ids=range(6),
)
def test_files_as_people_save_them(local_db, folder, content, options):
    assert attach(local_db, folder, content) == "n text, day date, price numeric"
    assert set(recorded(local_db)) - {"delimiter=,"} == {"header=true", *options}
    assert local_db.execute("SELECT * FROM a") == [("ä b", date(2024, 1, 2), Decimal("1.50"))]


def test_inferred_names_and_headers(local_db, folder):
    assert attach(local_db, folder, ",a,a\n0,1,x\n") == "column1 bigint, a bigint, a_3 text"
    assert attach(local_db, folder, "x,1\ny,2\n") == "column1 text, column2 bigint"
    assert local_db.execute("SELECT * FROM a") == [("x", 1), ("y", 2)]
    assert attach(local_db, folder, "a;b\n1,5;1.234\n") == "a text, b text"
    assert attach(local_db, folder, "a\n1\nx\n", options='{"sample_size": "1", "header": "true"}') == "a bigint"
    attach(local_db, folder, 'k,v\n1,5" disk\n2,3" disk\n')
    assert local_db.execute("SELECT v FROM a") == [('5" disk',), ('3" disk',)]


@pytest.mark.parametrize(
    "content, message",
    [
        (b"p,q\n1,2\n3\n", "line 3: the record has 1 field, not 2"),
        (b"p,q\n1,2\n3,4,\n", "line 3: the record has 3 fields, not 2"),
        (b'p,q\n1,"2\n3,4\n', "line 2: a quoted field does not end"),
        (b'p,q\n"1",5" disk\n2,3" disk\n', "line 2: field 2 has a quote in its middle"),
        (b"p,q\n1,\xe9\n", "line 2: the record is not valid UTF-8"),
        (b"p,q\n1,\0\n", "line 2: the record is not valid UTF-8, or has a NUL"),
        (b"p,q\n1,2\n" + b"," * 1_000_000, "line 3: a record has more than 10000 fields"),
    ],
    ids=range(7),
)
def test_bad_record_is_an_error_whatever_is_selected(local_db, folder, content, message):
    declare(local_db, folder, "p text, q text", content)
    for selected in ("count(*)", "p"):
        assert f't.csv", {message}' in local_db.error(f"SELECT {selected} FROM t").diag.message_primary


def test_ignored_records_do_not_depend_on_the_columns(db, folder):
    bad = [b"1,x,x\n", b"x,1,1\n", b"1,1\n", b"1,1,\xff\n"]
    for name in "ab":
        (folder / f"{name}.csv").write_bytes(b"p,q,r\n" + b"".join(b"2,3,4\n" * 3000 + line for line in bad))
    db.foreign_table("t", "p int, q int, r int", folder, on_error="ignore")
    for selected in ("count(*)", "sum(p) / 2", "count(r) FILTER (WHERE q = 3)"):
        db.connection.notices.clear()
        assert db.value(f"SELECT {selected} FROM t") == 24000
        (warning,) = db.connection.notices
        assert "WARNING:  skipped 8 bad records" in warning
        assert warning.count('.csv", line') == 5
        assert 'line 3002, column "q": invalid input syntax for type integer: "x"' in warning


def test_lost_quote_cannot_be_ignored(local_db, folder):
    declare(local_db, folder, "p text, q text", 'p,q\n1,"2\n3,4\n', on_error="ignore")
    assert "does not end" in local_db.error("SELECT * FROM t").diag.message_primary


@pytest.mark.parametrize(
    "options", ["delimiter 'ab'", "delimiter '\"'", "quote E'\\n'", "encoding 'x'", "header 'x'", "null '\"'"]
)
def test_invalid_options(local_db, options):
    sql = f"CREATE FOREIGN TABLE bad (k int) SERVER {local_db.server} OPTIONS (path '/x.csv', {options})"
    assert local_db.error(sql).pgcode == "HV024"


@pytest.mark.parametrize("end", ["", "\n", "\r\n"])
def test_a_header_alone(local_db, folder, end):
    assert attach(local_db, folder, "id,name" + end, options='{"header": "true"}') == "id text, name text"
    assert local_db.execute("SELECT * FROM a") == []
