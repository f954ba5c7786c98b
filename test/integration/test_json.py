"""JSON files, however they are laid out, give what jsonb_populate_record would."""

import gzip
import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
import zstandard

from support.nodes import Nodes
from support.sandbox import wait_until

RECORDS = [{"id": n, "name": f'n"{n}\n', "user": {"city": f"c{n % 7}", "tags": [n, None]}} for n in range(9000)]
TOTALS = "SELECT count(*), sum(id), count(DISTINCT name), count(DISTINCT city) FROM t"
COLUMNS = "id int, name text, city text OPTIONS (field 'user.city')"


def lines(records, end="\n"):
    return "".join(json.dumps(record) + end for record in records).encode()


def declare(db, folder, data, columns=COLUMNS, name="t.json", **options):
    (folder / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    db.foreign_table("t", columns, folder / name, **options)


def inferred(db, folder, *texts):
    for number, text in enumerate(texts):
        (folder / f"{number}.json").write_text(text)
    return [row[:2] for row in db.execute("SELECT * FROM drill.describe(%s)", [str(folder)])]


LAYOUTS = {
    "lines.jsonl": lambda: lines(RECORDS),
    "windows.json": lambda: b"\xef\xbb\xbf" + lines(RECORDS, "\r\n\r\n").rstrip(),
    "powershell.json": lambda: lines(RECORDS).decode().encode("utf-16"),
    "joined.json": lambda: lines(RECORDS, ""),
    "pretty.json": lambda: "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "array.json": lambda: json.dumps(RECORDS),
    "pretty_array.json": lambda: json.dumps(RECORDS, indent=1),
    "members.json.gz": lambda: gzip.compress(lines(RECORDS[:10])) + gzip.compress(lines(RECORDS[10:])),
    "frames.ndjson.zst": lambda: zstandard.compress(lines(RECORDS[:10])) + zstandard.compress(lines(RECORDS[10:])),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts(local_db, folder, name):
    declare(local_db, folder, LAYOUTS[name](), name=name)
    local_db.execute("SET drill.cache = off")
    for _ in range(2):  # the second time, the file is known to be valid
        assert local_db.execute(TOTALS) == [(9000, 40495500, 9000, 7)]
        assert local_db.value("SELECT count(*) FROM t") == 9000


def test_a_large_file_is_split_at_records(db, folder):
    records = [{"id": n, "name": '}\n{"x' * (n % 900), "user": {"city": "c"}} for n in range(6000)]
    records[3000]["name"] = "x" * 9_000_000
    declare(db, folder, "\n".join(json.dumps(record, indent=n % 2 or None) for n, record in enumerate(records)))
    assert db.execute(TOTALS) == [(6000, 17997000, 901, 1)]


def test_strings_that_look_like_gaps_in_one_long_line(local_db, folder):
    names = ['}, \\", {' * (n % 5000) for n in range(0, 40000, 97)]
    declare(local_db, folder, json.dumps([{"id": n, "name": name} for n, name in enumerate(names)]))
    assert [name for (name,) in local_db.execute("SELECT name FROM t ORDER BY id")] == names


def test_every_type(db):
    db.extremes("x", format="json")
    db.same("SELECT * FROM x")


@pytest.mark.parametrize(
    "record",
    [
        '{"i": 1, "i": 2, "t": "a", "t": null}',
        '{"\\u0069": 1e2, "t": "\\ud83d\\ude00\\/", "n": 123456789012345678901234567890123456789012.50}',
        '{ "i" : "12" , "t" : {"b": [1.0, -0], "aa": "\\u0001", "b": 1E+2} , "j" : null , "a" : [ ] }',
        '{"t": 1.50, "n": -0.0, "j": {"k": 1, "k": 2}, "a": [1, null, "3"]}',
        "{}",
    ],
)
def test_values_are_those_of_jsonb_populate_record(local_db, folder, record):
    declare(local_db, folder, record, "i int, t text, n numeric, j jsonb, a int[]")
    expected = local_db.value("SELECT jsonb_populate_record(NULL::t, %s)::text", [record])
    assert local_db.value("SELECT t::text FROM (SELECT * FROM t) q(i, u), LATERAL (SELECT q.*) t") == expected


def test_keys_that_differ_in_case(local_db, folder):
    declare(local_db, folder, '{"ID": 1}\n{"Id": 2, "id": 3}\n{"ID": 4, "Id": 5}', "id int")
    assert local_db.execute("SELECT id FROM t") == [(1,), (3,), (None,)]
    declare(local_db, folder, '{"userId": 1}\n{"userid": 2}', '"userId" int, userid int')
    assert local_db.execute("SELECT userid FROM t") == [(None,), (2,)]


def test_a_repeated_key_replaces_all_below_it(local_db, folder):
    declare(local_db, folder, '{"user": {"city": "a"}, "user": 1}\n{"user": {"city": "b"}}\n{"id": 1}')
    assert local_db.execute("SELECT city FROM t") == [(None,), ("b",), (None,)]


@pytest.mark.parametrize(
    "bad, cause",
    [
        (b'{"other": 01}', "expected a value"),
        (b'{"other": tru}', "expected a value"),
        (b'{"other": NaN}', "expected a value"),
        (b'{"other": [1,]}', "expected a value"),
        (b'{"other": 1,}', "expected a key"),
        (b"{'other': 1}", "expected a key"),
        (b'{"other" 1}', "expected a colon"),
        (b'{"other": [1}}', "expected a comma"),
        (b'{"other": "a}', "does not end"),
        (b'{"other": "\t"}', "control character"),
        (b'{"other": "\xe9"}', "not UTF-8"),
        (b'{"other": "\\x"}', "escape"),
        (b'{"other": \0}', "expected a value"),
        (b'{"other": ' + b"[" * 1000 + b"]" * 1000 + b"}", "nested more than 1000"),
    ],
    ids=range(14),
)
def test_a_bad_record_is_an_error_whatever_is_selected(local_db, folder, bad, cause):
    declare(local_db, folder, lines(RECORDS[:5000]) + bad + b"\n" + lines(RECORDS[:10]))
    for sql in ("SELECT count(*) FROM t", "SELECT sum(id) FROM t"):
        message = local_db.error(sql).diag.message_primary
        assert 't.json", line 5001: ' in message and cause in message


@pytest.mark.parametrize(
    "data, words",
    [
        (b'{"id": 1}\n{"id": ', "line 2: invalid JSON: the record that starts here does not end"),
        (b'[{"id": 1},\n', "the array does not end"),
        (b'[{"id": 1}\n{"id": 2}]', "line 2"),
        (b'{"id": 1}\n{"id": 0.5}', 'line 2, field "id": invalid input syntax for type integer: "0.5"'),
        (b'{"id": 1}\n7', 'line 2, field "id": the record is a JSON number'),
        (b'{"id": 1, "name": "\\u0000"}', 'line 1, field "name"'),
        (gzip.compress(lines(RECORDS))[:-20], "cut short"),
        (b'{"id": 1}\n{"id": \n{"id": 3}\n{"id": 4}', "line 2: invalid JSON: the record that starts here"),
    ],
    ids=range(8),
)
def test_errors_name_the_place(local_db, folder, data, words):
    declare(local_db, folder, data)
    message = local_db.error("SELECT sum(id), min(name) FROM t").diag.message_primary
    assert "t.json" in message and words in message


BAD_LINES = [b'{"id": ', b"oops", b'{"id": "x"}', b'{"id": 1, "name": "a', b'{"name": "\xe9"}', b"7", b'{"id": [1}']


@pytest.mark.parametrize("indent", [b"", b"  "])
def test_ignoring_bad_lines_keeps_every_good_one(db, folder, indent):
    good = lines(RECORDS).splitlines()
    mixed = []
    for number, line in enumerate(good):
        mixed += [line, BAD_LINES[number // 100 % len(BAD_LINES)]] if number % 100 == 99 else [line]
    declare(db, folder, b"\n".join(indent + line for line in mixed), on_error="ignore")
    for sql, expected in (TOTALS, [(9000, 40495500, 9000, 7)]), ("SELECT count(*) FROM t", [(9000,)]):
        db.connection.notices.clear()
        assert db.execute(sql) == expected
        (warning,) = db.connection.notices
        assert " 90 " in warning and "line 202" in warning


@pytest.mark.parametrize("kinds", [BAD_LINES, [b"oops", b'{"id": [1}'], [b'{"id": 1, "name": "a', b'{"name": "\\q"}']],
                         ids=["mixed", "grammar", "strings"])
def test_ignoring_crowds_of_bad_lines(local_db, folder, kinds):
    chance = random.Random(5)
    mixed = []
    for line in lines(RECORDS).splitlines():
        mixed += [*chance.choices(kinds, k=chance.choice([0, 0, 1, 4])), line]
    declare(local_db, folder, b"\n".join(mixed), on_error="ignore")
    assert local_db.execute(TOTALS) == [(9000, 40495500, 9000, 7)]
    assert f" {len(mixed) - 9000} " in local_db.connection.notices[-1]


def test_ignoring_a_bad_element_of_an_array(local_db, folder):
    text = json.dumps(RECORDS[:100], indent=2).replace('"id": 50,', '"id": 50')
    declare(local_db, folder, text, on_error="ignore")
    assert local_db.execute("SELECT count(*), sum(id) FROM t") == [(99, 4900)]

    # On one line, there is no telling where the next element starts.
    declare(local_db, folder, text.replace("\n", ""), on_error="ignore")
    assert "invalid JSON" in local_db.error("SELECT count(*) FROM t").diag.message_primary


def test_inference_can_ignore_bad_records(local_db, folder):
    (folder / "a.json").write_text('{"a": 1}\n{"b": \n7\n{"a": 2}')
    local_db.execute("""SELECT drill.attach('lenient', %s, options => '{"on_error": "ignore"}')""", [str(folder)])
    assert local_db.execute("SELECT * FROM lenient") == [(1,), (2,)]


@pytest.mark.parametrize("data", [b"", b" \n", b"[]", b"[ ]\n[]"])
def test_files_with_no_records(local_db, folder, data):
    declare(local_db, folder, data)
    assert local_db.execute("SELECT * FROM t") == []


@pytest.mark.parametrize(
    "values, expected",
    [
        (["1", "null", "-9223372036854775808"], "bigint"),
        (["1", "9223372036854775808"], "numeric"),
        (["1"] * 50000 + ["0.5"], "numeric"),
        (["true"], "boolean"),
        (['"2024-02-29"'], "date"),
        (['"2024-02-29"', '"2023-02-29"'], "text"),
        (['"2024-02-29"', '"2024-02-29 10:00:00.5"'], "timestamp without time zone"),
        (['"2024-02-29T10:00:00Z"', '"2024-02-29T10:00+05:30"'], "timestamp with time zone"),
        (["1", '"1"'], "jsonb"),
        (["[]", "[1, null]"], "bigint[]"),
        (["[1]", "1"], "jsonb"),
        (["[[1]]"], "jsonb"),
        (["{}"], "jsonb"),
        (["null"], "text"),
    ],
    ids=range(14),
)
def test_inferred_types(local_db, folder, values, expected):
    assert inferred(local_db, folder, "".join(f'{{"k": {value}}}\n' for value in values)) == [("k", expected)]


def test_inference_reads_everything_in_every_file(local_db, folder):
    late = '{"a": 1}\n' * 49900 + '{"a": 1, "z": 1}\n' * 100
    assert inferred(local_db, folder, late, '{"k": null}', '{"k": "x"}') == [
        ("a", "bigint"),
        ("z", "bigint"),
        ("k", "text"),
    ]
    local_db.execute("SELECT drill.attach('united', %s)", [str(folder)])
    assert local_db.execute("SELECT count(*), count(z), count(k) FROM united") == [(50002, 100, 1)]


@pytest.mark.parametrize("sample_size, expected", [(1, "bigint"), (3000, "bigint"), (3001, "numeric"), (9999, "jsonb")])
def test_a_sample_is_the_first_records_of_each_file(local_db, folder, sample_size, expected):
    (folder / "a.json").write_bytes(lines([{"k": 1}] * 3000 + [{"k": 0.5}, {"k": "x"}]))
    (folder / "b.json").write_bytes(lines([{"other": True}]))
    described = local_db.execute(
        "SELECT * FROM drill.describe(%s, options => %s)", [str(folder), json.dumps({"sample_size": str(sample_size)})]
    )
    assert [row[:2] for row in described] == [("k", expected), ("other", "boolean")]


def test_long_inference_reports_progress(sandbox, new_db, folder):
    (folder / "t.json").write_bytes(lines(RECORDS))
    cluster = Nodes(sandbox, 1, watched=True)
    (node,) = cluster.nodes
    with ExitStack() as stack:
        stack.callback(cluster.stop)
        cluster.start()
        lake = new_db(mode="hash", cluster=cluster)
        with ThreadPoolExecutor() as pool, node.stalled():
            described = pool.submit(
                lake.execute, "SELECT * FROM drill.describe(%s, server => %s)", [str(folder), lake.server]
            )
            wait_until(lambda: node.is_held_up, "inference to begin")
            time.sleep(5)  # the interval between notices; any longer does as well
        assert [row[0] for row in described.result()] == ["id", "name", "user"]
    assert "MB so far to infer the columns" in lake.connection.notices[0]
    assert "sample_size" in lake.connection.notices[0]
