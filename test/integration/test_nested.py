"""jsonb and arrays on the workers: operators, casts, paths in scans, and set-returning functions."""

import json
import re

import pytest

from support import json_lines, parquet
from support.each_row import same_in_each_row
from support.parquet import Column, types
from support.parquet.nested import list_of, map_of, struct

DOCUMENTS = [
    "null", "1", "-0", "-0.0", "1.50", "2.5", "1e2", "1E-3", "40000", "123456789012345678901234567890", "1e400", "true",
    "false", '"a"', '""', r'"\u00e9\ud83d\ude00\n\"\/"', "[]", "{}", "[null]", '[1, "a", null, 1.0]', '[["a"], [1, 2]]',
    '[{"a": 1}, {"a": 2, "b": []}]', '{"a": null}', '{"a": 1, "a": {"b": 2}}', r'{"\u0061": "escaped", "A": 2}',
    '{ "bb" : 1 , "a" : { "b" : [ 10 , { "c" : "]}" } ] } , "": 0}', '{"0": "key", "-1": 2, "a": [[], "b"]}',
    r'{"a": "a long string with \\ and \" and \\", "b": true}', '{"a": {"b": 2, "c": 3}, "a": {"c": 4}}', None,
]
KEYS = ["a", "0", "b", None, "-1", ""]
COLUMNS = "id int, k text, j jsonb"


def make_documents(db, folder, file_format):
    """The files keep each document's own spelling."""
    rows = [(n, KEYS[n % len(KEYS)], text) for n, text in enumerate(DOCUMENTS)]
    if file_format == "json":
        rows = [(n, key, None if text == "null" else text) for n, key, text in rows]
        lines = [f'{{"id": {n}, "k": {json.dumps(key)}, "j": {text or "null"}}}' for n, key, text in rows]
        path = json_lines.write(folder / "d.json", lines)
    else:
        columns = [Column("id", types.INT32), Column("k", types.STRING), Column("j", types.JSON)]
        path = parquet.write(folder / "d.parquet", columns, rows)
    db.heap_table("d", COLUMNS, rows)
    db.foreign_table("d", COLUMNS, path)


JSON_EXPRESSIONS = [
    "J::text", "J -> 'a'", "J ->> 'a'", "J -> 0", "J ->> -1", "J -> 1", "J -> '0'", "J ->> ''", "J -> k",
    "J ->> id % 3",
    "J -> 'a' -> 'b' -> 1 ->> 'c'", "J #> '{0}'", "J #>> '{-1}'", "J #>> '{a,b,1}'", "J #> '{}'", "J #>> '{}'",
    "J -> 'a' #>> '{}'", "J #> '{a,NULL}'", "J #> '{\" 1\"}'", "jsonb_extract_path(J, 'a', k)",
    "jsonb_extract_path_text(J, k)", "(J)['a']['b']", "(J)[0]", "(J)[k]", "(J)[id % 2]", "J ? 'a'", "J ? k",
    "J ?| '{b,NULL,0}'", "J ?& '{a,NULL,b}'", "J ?& '{}'", "J @> '1'", "J @> '[1]'", "J @> '[[1]]'", "J @> '[]'",
    "J @> '{}'", """J @> '{"a": {"b": 2}}'""", """J @> '[{"a": 2}]'""", """J <@ '[1, "a", null, ["a"], [2, 1]]'""",
    "J @> (J -> 0)", "J = '1.5'", """J <> '{"a": {"b": 2.0}}'""", """J IN ('"a"', '[1, "a", null, 1]')""",
    "jsonb_typeof(J)", "jsonb_typeof(J -> 'a')", "jsonb_array_length(J)", "J::numeric", "J::smallint", "J::bigint",
    "J::real", "J::float8", "J::boolean", "J::numeric(5,1)", "concat(J, 'x')",
]


@pytest.mark.parametrize("file_format", ["json", "parquet"])
@pytest.mark.parametrize("operand", ["j", "(CASE WHEN id >= 0 THEN j END)"], ids=["in_scan", "computed"])
def test_jsonb_expressions(local_db, folder, file_format, operand):
    make_documents(local_db, folder, file_format)
    for expression in JSON_EXPRESSIONS:
        same_in_each_row(local_db, expression.replace("J", operand), "d")


def test_text_to_jsonb(local_db):
    bad = ["", "nul", "01", "1.", "[1,]", '{"a"}', "1 2", '"\t"', r'"\x"', r'"\u0000"', r'"\ud800"', "1e200000", "'a'"]
    local_db.table("s", "id int, t text", enumerate([" [1 ] ", *DOCUMENTS, *bad]))
    same_in_each_row(local_db, "t::jsonb", "s")


def test_brackets_and_escapes_at_every_offset(local_db):
    texts = [json.dumps([{"k": "x" * n + odd, "l": [[odd]]}, n]) for n in range(40) for odd in ["]}", "{", '"]', "\\"]]
    local_db.table("s", "id int, t text", enumerate(texts))
    local_db.same("SELECT t::jsonb -> 1, t::jsonb #>> '{0,l,0,0}', t::jsonb::text FROM s")


def test_short_texts_as_numbers(local_db):
    texts = ["0", "007", "12345678", "123456789", "99999999", "1:", "/1", "1 ", "é", "", "true", "false", "truer"]
    local_db.table("s", "id int, t text", enumerate(texts))
    for target in ["int", "bigint", "boolean"]:
        same_in_each_row(local_db, f"t::{target}", "s")


ARRAYS = [
    (1, "a", "{a,b}", "{1,2,NULL}", "{1.50,2}"), (2, "b", "{}", "{}", "{}"), (3, None, None, None, None),
    (4, "c", '{NULL,"null",""," x\\"\\\\{,}",longer than twelve}', "{4,40000}", "{NULL,4.00}"),
    (5, None, "{}", "{5}", "{999.99}"), (6, None, "{a}", "{NULL}", "{6}"),
]


@pytest.mark.parametrize("file_format", ["json", "parquet"])
def test_array_expressions(local_db, file_format):
    local_db.table("a", "id int, k text, t text[], i int[], n numeric(5,2)[]", ARRAYS, format=file_format)
    for expression in [
        "t", "t[1]", "t[id]", "i[0]", "i[-1]", "i[3]", "n[2] + 1", "array_length(t, 1)", "array_length(i, id)",
        "array_upper(n, 1)", "cardinality(t)", "k = ANY(t)", "'a' = ANY(t)", "k <> ALL(t)", "id = ANY(i)",
        "id::bigint = ANY(i)", "2::bigint = ANY(i)", "id = ANY(n)", "1.5 = ANY(n)", "t @> '{a}'", "t @> '{}'",
        "t <@ '{a,b,c}'", "i @> i", "i && '{2,5,NULL}'", "n && '{1.5}'", "n @> ARRAY[id::numeric]",
        "array_to_string(t, ',')", "array_to_string(i, k, '?')", "array_to_string(n, '', k)", "t::text", "n::text",
        "i::bigint[]", "i::smallint[]", "i::text[]", "n::int[]", "t::varchar[]", "ARRAY[k, 'z']", "ARRAY[id, 1.5]",
        "array_to_string(ARRAY[id > 2], '')",
    ]:
        same_in_each_row(local_db, expression, "a")
    local_db.same("SELECT t::varchar(2)[], t[1:2], t[1][1], id < ANY(i), ARRAY[i, i] FROM a", whole=False)


@pytest.mark.parametrize("literal", [
    " { a b , \\NULL,nUll, \"\" ,c\\ } ", "{ }", "{", "a", "{a,}", "{,}", '{a"b"}', '{"a"b}', '{"a}', "{a}}", "{a\\}",
])
def test_array_literals(local_db, folder, literal):
    path = parquet.write(folder / "l.parquet", [Column("t", types.STRING)], [(literal,)])
    local_db.foreign_table("l", "t text[]", path)
    if local_db.value("SELECT %s ~ '^ |^{ }'", [literal]):
        assert local_db.value("SELECT t FROM l") == local_db.value("SELECT %s::text[]", [literal])
    else:
        assert local_db.error("SELECT t FROM l").pgcode == local_db.error("SELECT %s::text[]", [literal]).pgcode


EVENTS = "id int, tags text[], p jsonb"


def make_events(db, folder, file_format):
    def payload(n):
        items = [{"sku": f"s{(n + i) % 5}", "sizes": [n, None][:i]} for i in range(n % 4)]
        return None if n % 7 == 0 else {"n": n % 3 or None, "items": items, "m": {f"k{i}": i for i in range(n % 3)}}

    rows = [(n, None if n % 5 == 0 else ["a", None, f"t{n % 3}"][:n % 4], payload(n)) for n in range(60)]
    db.heap_table("e", EVENTS, [(n, tags, p and json.dumps(p)) for n, tags, p in rows])
    if file_format == "json":
        path = json_lines.write(folder / "e.json", [json.dumps(dict(zip(["id", "tags", "p"], row))) for row in rows])
    else:
        items = list_of("", struct("", sku=types.STRING, sizes=list_of("", types.INT32)))
        fields = struct("p", n=types.INT32, items=items, m=map_of("", types.STRING, types.INT32))
        columns = [Column("id", types.INT32), list_of("tags", types.STRING), fields]
        path = parquet.write(folder / "e.parquet", columns, rows, row_group_rows=16)
    db.foreign_table("e", EVENTS, path)


@pytest.mark.parametrize("file_format", ["json", "parquet"])
def test_set_returning_functions(db, folder, file_format):
    make_events(db, folder, file_format)
    for query in [
        "SELECT id, t FROM e, unnest(tags) t",
        "SELECT t, count(*) FROM e, unnest(tags) t WHERE t <> 'a' AND id > 3 GROUP BY t",
        "SELECT id, t.* FROM e LEFT JOIN unnest(tags) WITH ORDINALITY t ON true",
        "SELECT id FROM e LEFT JOIN unnest(tags) WITH ORDINALITY t(v, n) ON true WHERE n IS NULL",
        "SELECT id, i ->> 'sku', s FROM e, jsonb_array_elements(p -> 'items') i,"
        " jsonb_array_elements_text(i -> 'sizes') s",
        "SELECT id, t, k FROM e, unnest(tags) t, jsonb_object_keys(p) k",
        "SELECT id, m.* FROM e, jsonb_each(p) WITH ORDINALITY m",
        "SELECT id, m.* FROM e LEFT JOIN jsonb_each_text(p -> 'm') m ON true",
        "SELECT e.id, f.id FROM e, unnest(e.tags) t, e f WHERE t = f.tags[3]",
        "SELECT id, unnest(tags), upper(unnest(tags)) FROM e",
        "SELECT jsonb_array_elements(jsonb_array_elements(p -> 'items') -> 'sizes') FROM e",
        "SELECT k, count(*) FROM (SELECT jsonb_object_keys(p -> 'm') k FROM e) s GROUP BY k",
        "SELECT count(*) FROM e, unnest(ARRAY[id, 1])",
    ]:
        db.same(query)
    db.same("SELECT id, unnest(tags) FROM e ORDER BY id LIMIT 30", ordered=True)
    for call in ["jsonb_array_elements(p)", "jsonb_each(p -> 'items')", "jsonb_object_keys(p -> 'n')"]:
        db.same(f"SELECT count(*) FROM e, {call}", error="22023")
    for query in [
        "SELECT id, t FROM e LEFT JOIN unnest(tags) t ON t = 'a'",
        "SELECT id FROM e WHERE EXISTS (SELECT FROM unnest(tags) t WHERE t = 't1')",
        "SELECT unnest(tags), jsonb_object_keys(p) FROM e",
        "SELECT quote_ident(id::text), unnest(tags) FROM e",
    ]:
        db.same(query, whole=False)


@pytest.mark.parametrize("file_format", ["json", "parquet"])
def test_paths_reach_the_scan(db, folder, file_format):
    make_events(db, folder, file_format)
    for query in [
        "SELECT p #> '{items,-1,sizes}', p -> 'n', p -> 'm' ->> 'k1', p ->> 'm' FROM e WHERE p ->> 'n' = '1'",
        "SELECT a.id, b.p -> 'n' FROM e a FULL JOIN e b ON a.id = (b.p ->> 'n')::int + 58",
        "WITH c AS MATERIALIZED (SELECT id, p -> 'm' m FROM e) SELECT a.m ->> 'k0' FROM c a JOIN c b USING (id)",
        "SELECT p ->> 'n', count(*) FROM (SELECT p FROM e UNION ALL SELECT p -> 'm' FROM e LIMIT 500) u GROUP BY 1",
    ]:
        db.same(query)
        plan = db.explain(query, "VERBOSE, COSTS off")
        assert re.search(r"\bp\.[mn]", plan) and not re.search(r"\w [-#]>", plan.partition("Fragment")[2]), plan


def test_one_row_gives_many_batches(db):
    db.table("w", "id int, i int[], j jsonb", "SELECT n, a, to_jsonb(a) FROM generate_series(0, 3) n,"
             " LATERAL (SELECT ARRAY(SELECT generate_series(1, n * 4096))) s(a)", format="json")
    db.same("SELECT id, count(*), sum(v * n) FROM w LEFT JOIN unnest(i::bigint[]) WITH ORDINALITY u(v, n) ON true"
            " GROUP BY id")
    db.same("SELECT id, sum(v::int) FROM w, jsonb_array_elements(j) v GROUP BY id")
