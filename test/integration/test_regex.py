"""Regular expressions: the same answers where they are shipped, and a reason where they are not."""

import random

import pytest

TEXTS = [
    "", "a", "ab", "abab", "A-b_c 12", "two\nlines\n", "élan É", "ß", "x$+y", "\x1c\xa0", "a.b[c]{", " pad  ded ",
    "https://www.example.org/a/b?q=1", "http://wwwx.org/", "ǅ ǆ", "٣ 日本語 😀", "K\u212a\u017f", None,
]


@pytest.fixture(scope="module")
def texts(locale_db):
    kept = [t for t in TEXTS if locale_db.database != "latin1" or max(t or "a") <= "\xff"]
    locale_db.table("w", "id int, s text, c char(4)", [(i, t, t and t[:3]) for i, t in enumerate(kept)])
    return locale_db


@pytest.mark.parametrize("pattern", [
    "", "a|ab", "two.lines", "s$", "^\\w+$", "\\mlines\\M", "\\yb\\Y", "\\d", "\\S\\s\\W", "[\\D]b", "[^[:alpha:]]",
    "[[:upper:]]", "[[:punct:]]", "^[[:graph:][:blank:]]*$", "[[:cntrl:]]", "[]a-]b", "É", "[à-ÿ]", "(?i)k", "[r-t]",
    "\\.b\\[", "]{", "(ab){2}", "a.*?b", "\\u00e9", "^(\\w+\\s?)*$",
])
def test_matching(texts, pattern):
    texts.same("SELECT id, s ~ %(p)s, s !~* %(p)s, c ~ %(p)s, regexp_like(s, %(p)s, 'ic') FROM w", {"p": pattern})


@pytest.mark.parametrize("pattern", [
    "", "b*", "\\s+", "(a)(c)?", "(\\w+)\\s(\\w+)", "[^a-z]", "^https?://(?:www\\.)?([^/]+)/.*$", "q=([0-9]+)",
    "^(.*)/(.*)$", "(two|ten|ab)", "\\m.",
])
def test_extents_and_groups(texts, pattern):
    texts.same(
        "SELECT id, substring(s FROM %(p)s), regexp_substr(s, %(p)s), regexp_count(s, %(p)s), regexp_match(s, %(p)s),"
        " regexp_replace(s, %(p)s, '\\1'), regexp_replace(s, %(p)s, '<\\2\\&\\\\\\x>\\', 'gi'),"
        " regexp_replace(s, %(p)s, c) FROM w",
        {"p": pattern},
    )


def test_similar_to(texts):
    texts.same("SELECT id, s SIMILAR TO '%(a|b)+_?', s NOT SIMILAR TO '[a-z]{2}%' FROM w")


@pytest.mark.parametrize("call, reason", [
    ("substring(s FROM 'a|ab')", "more than one way"),
    ("regexp_replace(s, '^a?(?:ab)?(.*)$', '\\1')", "more than one way"),
    ("s ~ '(a).*\\1'", "syntax"),
    ("s ~ c", "not a constant"),
])
def test_refusals(texts, call, reason):
    query = f"SELECT id, {call} FROM w WHERE id < 4"
    texts.same(query, whole=False)
    assert reason in texts.explain(query)


def test_invalid_pattern_fails_only_with_a_row(texts):
    texts.same("SELECT s ~ '(' FROM w WHERE id < 0", whole=False)
    texts.same("SELECT s ~ '(' FROM w", whole=False, error="2201B")


def test_backtracking_is_bounded(local_db):
    rows = [("a" * 3000,), ("a" * 3000 + "!b",), ("ab " * 20000,), ("a" * 50 + "!aab",)]
    local_db.table("long", "s text", rows)
    local_db.execute("SET statement_timeout = '30s'")
    local_db.same(
        "SELECT s ~ '(a+)+b', s ~ '^(\\w+\\s?)*$', s ~ '^(a|aa)*$', md5(regexp_replace(s, '([a-z]+)*b$', 'x')),"
        " md5(substring(s FROM '^((?:ab )*)$')) FROM long"
    )


def random_pattern(chance, depth=0):
    def piece():
        if chance.random() < 0.12:
            return chance.choice(["^", "$", "\\m", "\\y", ".*$"])
        atom = chance.choice(["a", "a", "b", "c", "é", " ", ".", "[ab]", "[^a]", "\\w", "\\s", "\\S"])
        if depth < 2 and chance.random() < 0.3:
            atom = chance.choice(["(", "(", "(?:"]) + random_pattern(chance, depth + 1) + ")"
        return atom + chance.choice(["", "", "", "*", "+", "?", "{2}", "{1,2}", "{2,}"])

    branches = chance.choice([1, 1, 1, 2])
    return "|".join("".join(piece() for _ in range(chance.randint(1, 3))) for _ in range(branches))


def test_random_patterns(locale_db):
    chance = random.Random(locale_db.database)
    rows = [(i, "".join(chance.choices("aaabbcé ", k=chance.randint(0, 9)))) for i in range(60)]
    locale_db.table("r", "id int, s text", rows, files=1)
    shipped = 0
    for _ in range(150):
        pattern = random_pattern(chance) + chance.choice(["", "", "$"])
        for call in ["s ~ '{}'", "regexp_replace(s, '{}', '<\\&>', 'g')", "regexp_match(s, '{}')"]:
            query = f"SELECT id, {call.format(pattern)} FROM r"
            if locale_db.runs_whole(query):
                shipped += 1
                locale_db.same(query, whole=False)
    assert shipped > 200
