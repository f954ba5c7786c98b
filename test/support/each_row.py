"""Compares an expression row by row, so that one row's error hides nothing about the others."""

from support.lake import Lake

_FAILURES = """
CREATE OR REPLACE FUNCTION pg_temp.failures(expression text, source regclass)
RETURNS TABLE (row_id integer, state text, message text) LANGUAGE plpgsql AS $$
DECLARE
    item record;
BEGIN
    FOR item IN EXECUTE format('SELECT id, ctid FROM %s', source) LOOP
        BEGIN
            EXECUTE format('SELECT %s FROM %s WHERE ctid = $1', expression, source) USING item.ctid;
        EXCEPTION WHEN OTHERS THEN
            RETURN QUERY SELECT item.id, SQLSTATE, SQLERRM;
        END;
    END LOOP;
END $$
"""

_MOST_MESSAGES = 8


def same_in_each_row(db: Lake, expression: str, table: str) -> None:
    """Asserts equal values in the rows that have one, and equal errors in a sample of the rest.

    The table needs a unique `id`.
    """
    __tracebackhide__ = True
    with db.on_heap():
        db.execute(_FAILURES)
        failures = db.execute("SELECT * FROM pg_temp.failures(%s, %s)", [expression, table])
        rows = db.value(f"SELECT count(*) FROM {table}")
    assert len(failures) < rows, f"{expression} fails in every row: {failures[0]}"

    skipped = ", ".join(str(row_id) for row_id, _, _ in [(-1, "", ""), *failures])
    db.same(f"SELECT id, {expression} FROM {table} WHERE id NOT IN ({skipped})")

    samples = list({(state, message): row_id for row_id, state, message in failures}.items())
    for expected, row_id in samples[::1 + len(samples) // _MOST_MESSAGES]:
        error = db.error(f"SELECT {expression} FROM {table} WHERE id = {row_id}")
        actual = error.pgcode, error.diag.message_primary
        assert actual == expected, f"{expression} in row {row_id} gives {actual}, not {expected}"
