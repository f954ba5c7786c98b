"""String functions, LIKE, casts and collations, against PostgreSQL's own."""

import random
from itertools import product

import pytest

from support.each_row import same_in_each_row
from support.marks import needs_icu
from support.sandbox import postgres_version

TEXTS = [
    "", " ", "a", "Ab", "a b,c", "  aXa  ", "abababa", "é", "ÉcolE d'été", "ß", "ÿµ", "5%", "a_b\\", "two\nlines",
    "twelve bytes", "twelve bytes+", "o'neil mc-don 3rd", "a,b,,c," * 12, "İıI", "ǅǆ", "ΟΔΟΣ ΣΑΣ", "日本語のa", "😀é", None,
]
OTHERS = ["", "a", "ab", "aba", ",", " ", "é", "a é", "%", "_%", "a%\\", "%_\\", None]
COUNTS = [-2147483648, -3, -1, 0, 1, 2, 5, 14, 2147483647]


@pytest.fixture(scope="module")
def strings(locale_db):
    texts = [t for t in TEXTS if locale_db.database != "latin1" or max(t or "a") <= "\xff"]
    rows = [
        (i, s, t, COUNTS[i % len(COUNTS)], COUNTS[i // 11 % len(COUNTS)], s and s[:5], s and s.encode(),
         t and t.encode())
        for i, (s, t) in enumerate(product(texts, OTHERS))
    ]
    locale_db.table("w", "id int, s text, t text, n int, m int, c char(6), x bytea, y bytea", rows, dictionary=False)
    return locale_db


@pytest.mark.parametrize("expression", [
    "length(s), length(c), length(x), char_length(s), octet_length(x)",
    "substr(s, n), substr(s, 2, 3), substr(c, 0, 3), substr(x, n), left(s, n), right(s, n), reverse(s)",
    "substr(s, n, m)", "substr(x, n, m)",
    "btrim(s), ltrim(s), rtrim(c), btrim(s, t), ltrim(s, t), rtrim(s, t), btrim(x, y), ltrim(x, y), rtrim(x, y)",
    "s || t, c || t, x || y, s || n, concat(s, c, n, x, n > 0), concat_ws(t, s, '-', c, NULL, m)",
    "strpos(s, t), position(y IN x), starts_with(s, t), replace(s, t, c), translate(s, t, 'éx'), translate(s, t, '')",
    "split_part(s, t, n)", "split_part(s, ',', -2)",
    "lpad(s, n % 20, t), rpad(s, n % 20, t), lpad(s, 15), repeat(s, n % 4)",
    "overlay(s PLACING t FROM n FOR m)", "overlay(s PLACING t FROM n)", "overlay(x PLACING y FROM n)",
    "upper(s), lower(s), initcap(s), upper(c), upper(s COLLATE \"C\"), initcap(s COLLATE \"C\")",
    "s::varchar(3), s::char(3), c::text, c::varchar(2), c::char(8), c::char(2), x::text",
    "s LIKE t", "s NOT ILIKE t", "c LIKE t", "x LIKE y", "s ILIKE 'é%', s ILIKE '%A_', c NOT LIKE 'a%'",
    "s < t, c >= t::char(6), greatest(s, t)",
    "encode(x, 'hex'), encode(x, 'BASE64'), encode(x, 'escape'), md5(x), sha256(x), to_hex(n), to_hex(n::bigint)",
    "get_byte(x, n)", "md5(x)::uuid::text",
])
def test_functions(strings, expression):
    same_in_each_row(strings, expression, "w")


@pytest.mark.parametrize("expression", [
    "octet_length(s), octet_length(c), bit_length(s), md5(s), ascii(s)", "chr(n)", "chr(n % 20 * 11100)", "s::bytea",
    "('\\x' || t)::bytea", "decode(t, 'hex')", "decode(s, 'escape')", "decode(t || 'a=' || left('==', n), 'base64')",
    "decode(encode(x, 'base64'), 'base64'), decode(encode(x, 'escape'), 'escape'), x::text::bytea",
    "overlay(md5(s) PLACING left('-', n) FROM abs(m % 16) + 1 FOR 0)::uuid",
])
def test_functions_that_see_bytes(strings, expression):
    if strings.database == "latin1":
        expected, actual = strings.answers(f"SELECT {expression} FROM w WHERE s = 'é' AND n = 5 ORDER BY id")
        assert (actual.rows, actual.sqlstate) == (expected.rows, expected.sqlstate)
    else:
        same_in_each_row(strings, expression, "w")


def test_order(strings):
    strings.same("SELECT DISTINCT s FROM w ORDER BY s", ordered=True)


@pytest.mark.parametrize("collation", [
    "en_US", "C.utf8", "ucs_basic", *(pytest.param(name, marks=needs_icu) for name in ("tr-x-icu", "de-x-icu")),
])
def test_named_collation(new_db, collation):
    db = new_db("english")
    db.table("w", f'id int, s text COLLATE "{collation}"', list(enumerate([*TEXTS, "x" * 3000, "X" * 3000, "iI"])))
    db.same("SELECT s, upper(s), lower(s), initcap(s), s ILIKE '%i%', s ~* 'i' FROM w ORDER BY s", ordered=True)


@needs_icu
def test_nondeterministic_collation_stays_in_postgres(new_db):
    db = new_db("icu")
    db.on_both("CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false)")
    db.table("w", "s text", [("a",), ("A",), ("b",)])
    query = "SELECT count(*) FROM w WHERE s = 'a' COLLATE caseless"
    assert db.same(query, whole=False) == [("2",)]
    assert "Kept in PostgreSQL: collation" in db.explain(query)
    db.same("SELECT s LIKE 'a' COLLATE caseless, strpos(s COLLATE caseless, 'A') FROM w",
            whole=False, error="0A000" if postgres_version() < 18 else None)


@pytest.mark.parametrize("dictionary", [False, True])
def test_random_like_patterns(local_db, dictionary):
    chance = random.Random(1)
    rows = [(i, "".join(chance.choices("aabbé%", k=chance.choice([0, 1, 3, 12, 13, 40, 97])))) for i in range(300)]
    local_db.table("w", "id int, s text", rows, dictionary=dictionary)
    pieces = ["%", "%", "%", "_", "a", "b", "é", "\\%", "abab", "bbaab"]
    for _ in range(12):
        patterns = ["".join(chance.choices(pieces, k=chance.randint(0, 6))) for _ in range(40)]
        local_db.same("SELECT id, " + ", ".join(f"s LIKE '{pattern}'" for pattern in patterns) + " FROM w")


def test_bytea_output_is_followed(local_db):
    local_db.table("w", "x bytea", [(b"a\x00",)])
    local_db.execute("SET bytea_output = escape")
    assert local_db.same("SELECT x::text FROM w", whole=False) == [("a\\000",)]
