"""Dates, times, intervals and zones, against PostgreSQL's own."""

import random

import pytest

from support import extremes, parquet
from support.each_row import same_in_each_row
from support.parquet import Column, types

ZONES = ["UTC", "America/New_York", "Australia/Lord_Howe", "Pacific/Apia", "XXX3YYY,M10.1.0/0,M2.3.0/0", "+05:45"]
DATE_FIELDS = "day week month quarter year decade century millennium isoyear epoch dow isodow doy".split()
CLOCK_FIELDS = "microseconds milliseconds second minute hour".split()
UNITS = CLOCK_FIELDS + DATE_FIELDS[:8]
NUMBERS = [0, 1, -1, 2, 12, 13, 24, 29, 31, 60, -44, 2024, 294277, 5874898, 2147483647, -2147483648]
FLOATS = ["0", "1", "-0.3", "2.5", "59.9999996", "60", "1e-7", "1700000000.123456", "1e13", "-1e19", "NaN", "Infinity"]
SPANS = ["-1 mon", "1 mon -1 s", "-25 h", "45 days -30 h", "2147483647 days 30 h", "-2147483648 mon", "2562047788 h"]


@pytest.fixture(scope="module")
def moments(local_db):
    pools = {name: [*values, None] for name, (_, values) in extremes.pools("json").items()}
    chance = random.Random(1)
    columns = [pools[name] for name in ("d", "d", "tm", "tm", "ts", "ts", "tz", "tz")]
    columns += [pools["iv"] + SPANS] * 2 + [NUMBERS] * 3 + [FLOATS]
    rows = [(i, *(chance.choice(values) for values in columns)) for i in range(400)]
    local_db.table(
        "m",
        "id int, d date, d2 date, tm time, tm2 time, ts timestamp, ts2 timestamp, tz timestamptz, tz2 timestamptz,"
        " iv interval, iv2 interval, i int, j int, k int, f float8",
        rows,
    )
    return local_db


def each(template, words):
    return ", ".join(template.format(word) for word in words)


@pytest.mark.parametrize("expression", [
    each("extract({} FROM d)", [*DATE_FIELDS, "julian"]),
    each("extract({0} FROM ts), date_part('{0}', ts)", DATE_FIELDS + CLOCK_FIELDS),
    each("extract({0} FROM tm), date_part('{0}', tm)", [*CLOCK_FIELDS, "epoch"]),
    each("extract({0} FROM iv), date_part('{0}', iv)", [u for u in [*UNITS, "epoch"] if u != "week"]),
    each("date_trunc('{}', iv)", [u for u in UNITS if u != "week"]),
    *(f"date_trunc('{unit}', ts)" for unit in UNITS),
    "date_part('YEARS', d)", "date_part('julian', ts)", "isfinite(d), isfinite(ts), isfinite(tz), isfinite(iv)",
    "d::text, tm::text, ts::text, iv::text, ts::date, ts::time, tm::interval, iv::time, ts::timestamp(0), tm::time(2)",
    "d::timestamp", "d + i", "i + d", "d - i", "d - d2", "d + iv", "d - iv", "d + tm", "ts + iv", "iv + ts", "ts - iv",
    "d + nullif(iv, iv)",
    "ts - ts2", "age(ts, ts2)", "tm + iv, tm - iv, tm - tm2", "iv + iv2", "iv - iv2", "- iv", "iv * f", "f * iv",
    "iv / f", "justify_hours(iv)", "justify_days(iv)", "justify_interval(iv)", "date_bin(iv, ts, ts2)",
    "make_date(i, j, k)", "make_time(i, j, f)", "make_timestamp(i, j % 13, k % 31, j % 25, 1, f)",
    "make_interval(i, j, k, i, j, k, f)", "to_timestamp(f)", "d < ts, ts = d",
    "ts AT TIME ZONE INTERVAL '-05:30'", "tz AT TIME ZONE INTERVAL '2 h'", "tz AT TIME ZONE 'EST'",
    "ts AT TIME ZONE 'pdt'", "date_trunc('day', tz, 'Asia/Kolkata')",
])
def test_functions(moments, expression):
    same_in_each_row(moments, expression, "m")


PATTERNS = [
    "YYYY-MM-DD HH24:MI:SS.US TZH:TZM OF FMOF", "FMDay, FMDDth FMMonth yyyy BC b.c.", "Dy DY dy Mon MONTH month|day|",
    "IYYY IYY IY I IW ID IDDD YYY YY Y CC Q W WW D DDD J", "HH HH12 FMHH am P.M. SSSS MS FF1 ff5 MITH ccth",
    '"Q"Q \\"é "a\\"b" FM', "",
]


@pytest.mark.parametrize("zone", ZONES)
def test_extremes_in_zones(moments, zone):
    moments.execute(f"SET TIME ZONE '{zone}'")
    fields = [*DATE_FIELDS, *CLOCK_FIELDS, "timezone", "timezone_hour", "timezone_minute"]
    for expression in [
        each("extract({0} FROM tz), date_part('{0}', tz)", fields), each("to_char(tz, '{}')", PATTERNS),
        each("to_char(ts, '{}')", PATTERNS), "tz::text, tz::date, tz::time", "tz::timestamp", "ts::timestamptz",
        "d::timestamptz", "tz + iv", "tz - iv", "tz - tz2", "age(tz, tz2)", "d < tz, ts >= tz",
        "date_trunc('hour', tz)", "date_trunc('week', tz)", "date_trunc('century', tz)",
        "make_timestamptz(i, 3, 10, 2, 30, f)", f"ts AT TIME ZONE '{zone}'", f"tz AT TIME ZONE '{zone}'",
    ]:
        same_in_each_row(moments, expression, "m")


@pytest.mark.parametrize("zone", ZONES[1:5])
def test_around_transitions(local_db, zone):
    """Half hours near each change of offset, in years with history, with rules alone, and at the seams of cycles."""
    local_db.execute(f"SET TIME ZONE '{zone}'")
    local_db.table("near", "tz timestamptz, ts timestamp", """
        SELECT moment, moment AT TIME ZONE 'UTC'
        FROM unnest(ARRAY[600, 999, 1399, 1400, 1799, 1883, 1974, 2011, 2024, 2099, 2499, 2500, 2899, 9000, 200000]) y,
             generate_series(make_date(y, 1, 1), make_date(y, 12, 31), '1 day') AS day,
             generate_series(day - INTERVAL '30 h', day + INTERVAL '50 h', '30 min') moment
        WHERE extract(timezone FROM day) <> extract(timezone FROM day + INTERVAL '24 h') OR extract(doy FROM day) = 1
    """)
    local_db.same(
        "SELECT tz::text, ts::timestamptz, tz + INTERVAL '1 day', tz - INTERVAL '1 mon 1 h', date_trunc('day', tz),"
        " date_trunc('hour', tz), tz::date::timestamptz, age(tz, TIMESTAMPTZ '2024-11-03 05:45Z') FROM near"
    )


@pytest.mark.parametrize("setting, column", [("DateStyle = German", "ts"), ("IntervalStyle = iso_8601", "iv")])
def test_other_styles_are_followed(moments, setting, column):
    moments.execute(f"SET {setting}")
    moments.same(f"SELECT {column}::text, concat({column}) FROM m", whole=False)


def test_unknown_unit_is_left_to_postgres(moments):
    moments.same("SELECT extract(hour FROM d) FROM m", whole=False, error="0A000")
    moments.same("SELECT date_trunc('fortnight', ts) FROM m", whole=False, error="22023")


MOMENT_SPELLINGS = [
    "2024-03-10", "2024-03-10T02:30:00", "2024-11-03 01:30", "2024-03-10t02:30:00.1234565Z", " 2024-3-9 4:05:06+0530 ",
    "2024-03-10T02:30:00-08", "2024-03-10 23:59:60 UTC", "2024-03-10 24:00", "20240310", "20240310T023000Z",
    "2024/03/10 02:30:00", "03/04/2024", "3/4/24 1:02 PM", "03.04.2024", "March 4, 2024 12:30 am", "04-Mar-2024",
    "Mon, 04 Mar 2024 07:08:09 GMT", "Mon Mar 4 07:08:09 +0100 2024", "0044-03-15 BC", "12024-03-10", "epoch",
    "-Infinity", "2024-02-30", "2024-13-01", "0000-01-01", "2024-03-10 25:00", "5874898-01-01", "2024-03", "soon", "",
]
SPELLINGS = {
    "date": MOMENT_SPELLINGS,
    "timestamp": MOMENT_SPELLINGS,
    "timestamptz": MOMENT_SPELLINGS,
    "time": ["04:05", "4:05:06.789 PM", "040506", "24:00:00", "04:05:06+02", "2024-03-10 04:05", "04:60", "noon"],
    "interval": [
        "1 year 2 mons -3 days +04:05:06.7", "@ 1.5 weeks 2 hrs ago", "1.75 months", "1.04 years", "3 4:05", "90",
        "-00:00:01", "P1Y2M3DT4H5M6.5S", "PT-1.5H", "P2W", "5ms", "3000000000 days", "1 fortnight", "P",
    ],
}


@pytest.mark.parametrize("order", ["MDY", "DMY"])
@pytest.mark.parametrize("type_name", SPELLINGS)
def test_spellings_in_files(local_db, folder, type_name, order):
    local_db.execute(f"SET TIME ZONE 'America/New_York'; SET DateStyle = 'ISO, {order}'")
    local_db.foreign_table("spelled", f"v {type_name}", folder)
    for number, spelling in enumerate(SPELLINGS[type_name]):
        path = folder / f"{number}.parquet"
        parquet.write(path, [Column("v", types.STRING)], [(spelling,)])
        expected, _ = local_db.answers(f"SELECT %s::{type_name}", [spelling])
        _, actual = local_db.answers("SELECT v FROM spelled")
        assert (actual.rows, actual.sqlstate) == (expected.rows, expected.sqlstate), spelling
        path.unlink()
