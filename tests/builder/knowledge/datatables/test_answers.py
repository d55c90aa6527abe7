"""What models really write gets the right answer, or an error that says what to write."""

import pytest

from tests.support.tables import CUSTOMERS, chat_with, flat_rows, query, rows_in, spreadsheet

pytestmark = pytest.mark.processes

COUNT = "SELECT count(*) FROM orders WHERE "
# By topic, each query and its rows, with commas between cells and semicolons between rows.
ANSWERS = {
    "arithmetic": {
        "SELECT units/2 FROM orders WHERE id = 1": "3.5",
        "SELECT 100 * count(units) / count(*), floor(7/2), 7 % 2 FROM orders": "75,3,1",
        "SELECT sum(amount), sum(amount) = 0.3 FROM orders WHERE id < 3": "0.3,1",
        "SELECT sum(column1) FROM (VALUES (0.1), (0.2), (-0.3))": "0",
        "SELECT sum(amount * units), avg(units), total(NULL) FROM orders": "3602.6,4,0",
        "SELECT sum(9223372036854775807) FROM orders": "3.68934881474191e+19",
        "SELECT sum(9007199254740993) FROM orders WHERE id = 1": "9007199254740993",
        "SELECT round(2.675, 2), round(1250, -2), round(-0.5), round(NULL)": "2.68,1300,-1,NULL",
        "SELECT sqrt(16), power(2, 10), ln(1), log(100), ceil(0.1 * 3 * 10)": "4,1024,0,2,3",
        "SELECT median(units), round(stddev(units), 3), mode(zip) FROM orders": "3,2.646,00420",
        "SELECT percentile_cont(units, 0.75), stddev(NULL) FROM orders": "5,NULL",
        "SELECT sum(amount) FROM orders WHERE id > 9": "NULL",
    },
    "text": {
        COUNT + "region LIKE 'öst%'": "1",
        COUNT + "region ILIKE '%ORT_'": "2",
        COUNT + "region NOT LIKE '%r%h'": "1",
        COUNT + "lower(region) = 'österreich'": "1",
        COUNT + "region = '华东'": "1",
        COUNT + "region REGEXP '^N'": "2",
        "SELECT '50%' LIKE '50!%' ESCAPE '!', '501' LIKE '50!%' ESCAPE '!'": "1,0",
        "SELECT left(zip, 2), right(zip, 2), concat(id, '-', NULL) FROM orders LIMIT 1": "00,20,1-",
        "SELECT '7/2; \"a\"' -- a comment; with a semicolon": '7/2; "a"',
    },
    "ids": {
        COUNT + "zip = 00420": "2",
        COUNT + "zip = 420": "2",
        COUNT + "420 = orders.zip": "2",
        COUNT + "zip <> 420": "2",
        COUNT + "zip IN (420, 9)": "3",
        COUNT + "zip IN (00420, 01000)": "2",
        COUNT + "zip > 1000": "1",
        COUNT + "zip BETWEEN 5 AND 500": "3",
        COUNT + "id = '3'": "1",
        COUNT + "units = ''": "1",
        "SELECT zip FROM orders WHERE id = 1": "00420",
    },
    "dates": {
        COUNT + "strftime('%Y', placed) = 2025": "3",
        COUNT + "strftime('%m', placed) IN (1, 2)": "2",
        COUNT + "YEAR(placed) = '2025' AND MONTH(placed) = 04": "1",
        COUNT + "EXTRACT(QUARTER FROM placed) = 1": "2",
        COUNT + "placed >= DATE '2025-02-01'": "2",
        COUNT + "placed >= '2025-02-01 00:00:00'": "2",
        COUNT + "placed BETWEEN '2025-01-01' AND '2025-01-31'": "1",
        "SELECT CAST(placed AS DATE) FROM orders WHERE id = 1": "2025-01-31",
        "SELECT date_trunc('quarter', placed), dayname(placed) FROM orders WHERE id = 2": (
            "2025-01-01,Saturday"
        ),
        "SELECT julianday(max(placed)) - julianday(min(placed)) FROM orders": "105",
        "SELECT substr(placed, 1, 7) AS placed FROM orders GROUP BY 1 ORDER BY 1 LIMIT 1": (
            "2024-12"
        ),
    },
    "forms": {
        "```sql\nSELECT count(*) FROM orders;\n```": "4",
        "select count(*) from ORDERS;;": "4",
        'SELECT count(*) FROM "orders.csv"': "4",
        "SELECT [Amount], `units` FROM main.orders WHERE id = 1": "0.1,7",
        "SELECT o.* FROM orders o WHERE id = 4": "4,9,华东,19.99,NULL,2024-12-31",
        "WITH n AS (SELECT id FROM orders WHERE id > 1) SELECT count(*) FROM n": "3",
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 5) "
        "SELECT count(*) FROM n": "5",
        "SELECT sum(units) OVER (ORDER BY id ROWS 1 PRECEDING) FROM orders": "7;9;5;3",
        "SELECT median(units) OVER (ORDER BY id ROWS 1 PRECEDING) FROM orders": "7;4.5;2.5;3",
        "SELECT sum(units) OVER (ORDER BY id ROWS BETWEEN 2 PRECEDING AND 1 PRECEDING) "
        "FROM orders": "NULL;7;9;5",
        "SELECT avg(units) FILTER (WHERE id > 1) OVER (ORDER BY id) FROM orders": "NULL;2;2.5;2.5",
        "SELECT 6/sum(DISTINCT units) FROM orders": "0.5",
        "SELECT rank() OVER (ORDER BY amount DESC) FROM orders ORDER BY id": "4;3;1;2",
        "SELECT sum(units) FILTER (WHERE region = 'North') FROM orders": "5",
        "SELECT count(*) FROM orders JOIN customers USING (zip)": "3",
        "SELECT count(*) FROM orders NATURAL JOIN customers": "3",
        "SELECT customer, sum(amount) FROM orders o LEFT JOIN customers c ON c.zip = o.zip "
        "GROUP BY 1": "NULL,19.99;Ada,0.3;Bo,1200.5",
    },
}
# Each query, and what the model must be told of it.
REFUSALS = {
    COUNT + "\"regoin\" = 'North'": '- "region" text, one of',
    'SELECT sum("amonut") FROM orders': "no such column: amonut",
    "SELECT count(*) FROM sales": 'Table "orders" (4 rows',
    "SELECT sum(region) FROM orders": "number_or_null",
    "SELECT max(region * 2) FROM orders": "number_or_null",
    "SELECT count(DISTINCT 'region') FROM orders": "double quotes",
    "SELECT count(*) FROM orders GROUP BY 'region'": "double quotes",
    COUNT + "amount > '$1,000'": "plain number",
    COUNT + "placed > '01/02/2025'": "'2025-03-01'",
    COUNT + "placed > 2025-01-01": "'2025-03-01'",
    COUNT + "placed = '2025-01'": "strftime('%Y-%m', a)",
    COUNT + "datetime(placed) <= '2025-01-31'": "date()",
    COUNT + "placed > current_date - 30": "date(a, '-30 days')",
    "SELECT max(placed) - min(placed) FROM orders": "julianday",
    "SELECT strftime('%B', placed) FROM orders": "monthname",
    "SELECT strftime(placed, '%Y') FROM orders": "strftime('%Y-%m', a)",
    "SELECT year(region) FROM orders": "no date",
    "SELECT median(id) OVER (ROWS BETWEEN 1 FOLLOWING AND 2 FOLLOWING) FROM orders": "current row",
    "SELECT TOP 3 id FROM orders": "LIMIT",
    "SELECT amount::int FROM orders": "CAST",
    "SELECT datediff(placed, placed) FROM orders": "julianday",
    "SELECT date_format(placed, '%Y') FROM orders": "strftime",
    COUNT + "placed > now() - INTERVAL '1 day'": "date(a, '-30 days')",
    "SELECT CAST(id AS TEXT FROM orders": "bracket",
    "SELECT ? FROM orders": "bindings",
    "": "Send one SELECT",
}


@pytest.fixture
def chat(client, owner, model):
    return chat_with(
        client, owner, spreadsheet(owner), spreadsheet(owner, "customers.csv", CUSTOMERS)
    )


@pytest.mark.parametrize("topic", ANSWERS)
def test_a_query_gets_the_answer_that_its_writer_meant(chat, model, topic):
    expected = ANSWERS[topic]
    answers = map(flat_rows, query(chat, model, *expected))
    assert dict(zip(expected, answers, strict=True)) == expected


def test_what_would_be_silently_wrong_is_an_error_that_says_what_to_write(chat, model):
    told = dict(zip(REFUSALS, query(chat, model, *REFUSALS), strict=True))
    assert {sql: text for sql, text in told.items() if REFUSALS[sql] not in text} == {}
    assert not chat.run.steps.filter(kind="tool", status="done")


def test_a_filter_that_no_cell_matches_is_told_the_similar_values(chat, model):
    missed, matched = query(chat, model, COUNT + "region = 'north'", COUNT + "region = 'North'")
    assert "No cell of \"region\" is exactly 'north'. Similar values: 'North'." in missed
    assert "No cell" not in matched


def test_a_division_that_may_count_on_rounding_down_is_told_that_there_is_none(chat, model):
    [told] = query(chat, model, 'SELECT ("units" + 4) / 3 FROM orders')
    assert "floor(7/2) is 3" in told
    assert '| ("units" + 4) / 3 |' in told


def test_a_column_that_is_named_by_a_number_is_not_taken_for_one(client, owner, model):
    sales = spreadsheet(owner, "sales.csv", "shop,2024,2025\nA,1,2\nB,3,4\nC,5,6\n")
    queries = ("SELECT sum(2024) FROM sales", 'SELECT sum("2024") FROM sales')
    bare, quoted = query(chat_with(client, owner, sales), model, *queries)
    assert "double quotes" in bare
    assert rows_in(quoted) == [["9"]]


def test_a_cut_result_says_so_and_a_whole_one_does_not(client, owner, model):
    numbers = spreadsheet(owner, "n.csv", "n,m\n" + "".join(f"{n},x\n" for n in range(201)))
    queries = ("SELECT n FROM n", "SELECT n FROM n LIMIT 200", "SELECT printf('%.5000c', 'x')")
    cut, whole, long = query(chat_with(client, owner, numbers), model, *queries)
    assert "has more rows than these 200" in cut
    assert "use COUNT or SUM" in cut
    assert len(rows_in(whole)) == 200
    assert "cut" not in whole
    assert "Long values were cut" in long
    assert len(long) < 2200


def test_wide_rows_are_cut_to_the_room_that_the_model_has(client, owner, model):
    data = "n,text\n" + "".join(f"{n},{'word ' * 100}\n" for n in range(150))
    [told] = query(
        chat_with(client, owner, spreadsheet(owner, "n.csv", data)), model, "SELECT * FROM n"
    )
    assert f"more rows than these {len(rows_in(told))}." in told
    assert len(told) < 11_000
