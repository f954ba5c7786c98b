"""Sorts and windows over text, in each collation."""

import pytest


@pytest.mark.parametrize("distinct", [40, 6000])
def test_linguistic_order(locale_db, distinct):
    locale_db.table("names", "id int, name text, code char(6)", f"""
        SELECT n, nullif(name, 'A'), left(name, 4)
        FROM generate_series(1, 6000) n,
             translate(left(md5((n % {distinct})::text), 1 + n % {distinct} % 17), '01234', 'AB é-') name""")
    for keys in ("name, id", "name DESC, id", "id % 50, code DESC, id"):
        for limit in ("ALL", "25"):
            locale_db.same(f"SELECT * FROM names ORDER BY {keys} LIMIT {limit}", ordered=True)
    locale_db.same("SELECT id, rank() OVER (PARTITION BY left(code, 1) ORDER BY name) FROM names")
