"""SQL that models often write, and that SQLite or our division would silently get wrong."""

import pytest

from tests.support.tables import chat_with, flat_rows, query, spreadsheet

pytestmark = pytest.mark.processes

SALES = """day,amount,age,born,code,size,shop
2024-03-05,9000,23,1987,007,8,A
2024-12-31,25000,29,1990,9,10,A
2025-01-15,400,31,1999,10,large,B
2025-03-20,31000,38,2001,0100,9,B
2025-07-01,70,45,2004,85,small,C
"""
MONTHS = "WITH t AS (SELECT strftime('%m', day) AS m, strftime('%Y', day) y, * FROM sales) "
COUNT = MONTHS + "SELECT count(*) FROM t WHERE "
TOTALS = "SELECT shop, sum(amount) AS s FROM sales GROUP BY 1 HAVING "
RANKED = (
    "WITH r AS (SELECT age, row_number() OVER (ORDER BY age) rn, count(*) OVER () n FROM sales) "
)
# By topic, each query and its rows, with commas between cells and semicolons between rows.
ANSWERS = {
    "parts of dates": {
        COUNT + "m = 3": "2",
        COUNT + "m = '3'": "2",
        COUNT + "'03' = t.m": "2",
        COUNT + "m IN ('1', 3)": "3",
        COUNT + "m BETWEEN '3' AND '12'": "4",
        COUNT + "m NOT BETWEEN 1 AND 3": "2",
        COUNT + "y > 2024": "3",
        COUNT + "(y) = (2025)": "3",
        COUNT + "y = (SELECT max(year(day)) FROM sales)": "3",
        COUNT + "year(day) IN (SELECT max(y) FROM t)": "3",
        COUNT + "strftime('%m', day) = '3'": "2",
        COUNT + "substr(day, 6, 2) = '3'": "2",
        COUNT + "coalesce(m, 0) = 3": "2",
        COUNT + "CASE WHEN age > 0 THEN m END = 3": "2",
        MONTHS + "SELECT sum(CASE m WHEN 3 THEN 1 WHEN '1' THEN 10 END) FROM t": "12",
        MONTHS + "SELECT count(*) FROM t a JOIN t b ON a.y = b.y + 1 AND a.m = b.m": "1",
        "SELECT count(*) FROM sales WHERE (SELECT strftime('%Y', max(day)) FROM sales) = 2025": "5",
        "WITH t(m) AS (SELECT strftime('%m', day) FROM sales) SELECT count(*) FROM t WHERE m < 4": (
            "3"
        ),
        "SELECT strftime('%Y-%m', day) ym FROM sales WHERE ym >= '2025' LIMIT 1": "2025-01",
    },
    "aliases": {
        TOTALS + "s > '30000'": "A,34000;B,31400",
        TOTALS + "s BETWEEN '50' AND '100'": "C,70",
        TOTALS + "sum(amount) * 2 < '1000'": "C,70",
        TOTALS + "coalesce(max(amount), 'none') > '30000'": "B,31400",
        "SELECT sum(amount) amount FROM sales HAVING sum(amount) > '9'": "65470",
        "SELECT count(*) FROM (SELECT code AS c FROM sales) WHERE c = '7'": "0",
        "SELECT count(*) FROM (SELECT code AS c FROM sales) WHERE c = 7": "1",
        "SELECT count(*) FROM (SELECT year(day) AS y FROM sales UNION SELECT 'All') "
        "WHERE y IN ('All', '2025')": "2",
        "SELECT CASE WHEN end > '30' THEN end END FROM (SELECT max(age) AS end FROM sales)": "45",
    },
    "division": {
        MONTHS + "SELECT (m + 2) / 3 FROM t": "1;4;1;1;3",
        MONTHS + "SELECT 'Q' || ((CAST(m AS INTEGER) - 1) / 3 + 1) FROM t": "Q1;Q4;Q1;Q1;Q3",
        COUNT + "(month(day) + 2) / 3 = 1": "3",
        "SELECT ceil(month(day)/3), floor((month(day)-1)/3) + 1 FROM sales LIMIT 2": "1,1;4,4",
        "SELECT (born / 10) * 10, count(*) FROM sales GROUP BY 1": "1980,1;1990,2;2000,2",
        "SELECT 10 * (age / 10) AS band, count(*) FROM sales GROUP BY band": "20,2;30,2;40,1",
        "SELECT CAST(age / 10 * 10 AS TEXT) || 's' FROM sales LIMIT 1": "20s",
        "SELECT DISTINCT year(day) / 100 * 100 FROM sales": "2000",
        "SELECT round(born / 10) * 10, age / 10.0 * 10, age / 2 FROM sales LIMIT 1": "1990,23,11.5",
        "SELECT age FROM sales ORDER BY age LIMIT 1 OFFSET (SELECT count(*) / 2 FROM sales)": "31",
        "SELECT avg(age) FROM (SELECT age FROM sales ORDER BY age LIMIT 2 - (SELECT count(*) FROM "
        "sales) % 2 OFFSET ((SELECT count(*) FROM sales) - 1) / 2)": "31",
        "SELECT shop, sum(amount) / 1000 AS k FROM sales GROUP BY 1 HAVING k > 32": "A,34",
    },
    "date functions": {
        "SELECT date(max(day), '-3 months', 'start of month') FROM sales": "2025-04-01",
        "SELECT date(day, '+' || age || ' days') FROM sales LIMIT 1": "2024-03-28",
        "SELECT date(86400, 'unixepoch'), date(julianday('2025-01-01') + 1)": (
            "1970-01-02,2025-01-02"
        ),
        "SELECT count(*) FROM sales WHERE date(shop) IS NULL": "5",
        "SELECT max(date(shop)) FROM sales WHERE date(shop) IS NOT NULL": "NULL",
    },
    "numbers as text": {
        "SELECT min(code), max(code) FROM sales": "007,0100",
        "SELECT code FROM sales ORDER BY code DESC LIMIT 2": "0100;85",
        "SELECT code AS c FROM sales ORDER BY 1": "007;9;10;85;0100",
        "SELECT code FROM sales UNION SELECT '99' ORDER BY 1 DESC LIMIT 2": "0100;99",
        "SELECT max(c) FROM (SELECT code c FROM sales)": "0100",
        "SELECT rank() OVER (ORDER BY code) FROM sales ORDER BY day": "1;2;3;5;4",
        "SELECT count(*) FROM sales WHERE code > '9'": "3",
        "SELECT max(ltrim(code, '0')) FROM sales": "100",
        "SELECT size FROM sales ORDER BY size": "8;9;10;large;small",
        "SELECT max(number_or_null(size)), min(CAST(size AS TEXT)) FROM sales": "10,10",
        "SELECT min(shop), max(shop) FROM sales": "A,C",
    },
}
# Each query, and what the model must be told of it.
REFUSALS = {
    COUNT + "m = 'March'": "plain number",
    COUNT + "m / 3 = 1": "floor(a / 3)",
    TOTALS + "s > '30,000'": "plain number",
    "SELECT b - a FROM (SELECT min(day) a, max(day) b FROM sales)": "julianday",
    "SELECT max(day) AS last FROM sales HAVING last > '01/02/2025'": "'2025-03-01'",
    "SELECT count(*) FROM sales GROUP BY age / 10": "floor(a / 10)",
    "SELECT age / 10 AS band, count(*) FROM sales GROUP BY band": "floor(a / 10)",
    "SELECT shop, age / 10, count(*) FROM sales GROUP BY 1, 2": "floor(a / 10)",
    "SELECT (age - 1) / 3 + 1 FROM sales": "floor(a / 3)",
    "SELECT amount / 60, amount % 60 FROM sales": "floor(a / 60)",
    "SELECT amount / 100 * 100 FROM sales": "a / 100.0",
    "SELECT 'Q' || (month(day) + 2) / 3 FROM sales": "'Q' || (a + 1)",
    RANKED + "SELECT avg(age) FROM r WHERE rn IN (n / 2, n / 2 + 1)": "median(a)",
    RANKED + "SELECT avg(age) FROM r WHERE rn = (n + 1) / 2": "median(a)",
    "WITH c AS (SELECT count(*) / 2 AS h FROM sales) SELECT 1 LIMIT (SELECT h FROM c)": "floor()",
    "SELECT date(day, '-1 quarter') FROM sales": "'3 months'",
    "SELECT strftime('%Y', day, 'start of week') FROM sales": "date_trunc('week', a)",
    "SELECT date(day, '-' || age || ' weeks') FROM sales": "'7 days'",
    "SELECT strftime('%Y', born) FROM sales": "no date",
    "SELECT julianday(shop) FROM sales": "no date",
    "SELECT date('03/01/2025')": "no date",
    "SELECT max(size) FROM sales": 'number_or_null("size")',
    "SELECT shop FROM sales ORDER BY size DESC LIMIT 1": 'number_or_null("size")',
}


@pytest.fixture
def chat(client, owner, model):
    return chat_with(client, owner, spreadsheet(owner, "sales.csv", SALES))


@pytest.mark.parametrize("topic", ANSWERS)
def test_an_idiom_gets_the_answer_that_its_writer_meant(chat, model, topic):
    expected = ANSWERS[topic]
    answers = map(flat_rows, query(chat, model, *expected))
    assert dict(zip(expected, answers, strict=True)) == expected


def test_an_idiom_that_may_mean_two_things_is_an_error_that_says_what_to_write(chat, model):
    told = dict(zip(REFUSALS, query(chat, model, *REFUSALS), strict=True))
    assert {sql: text for sql, text in told.items() if REFUSALS[sql] not in text} == {}
    assert not chat.run.steps.filter(kind="tool", status="done")


def test_the_model_is_told_what_was_rounded_down_or_skipped(chat, model):
    band, middle, skipped = query(
        chat,
        model,
        "SELECT age / 10 * 10 FROM sales",
        "SELECT age FROM sales ORDER BY 1 LIMIT 1 OFFSET (SELECT count(*) / 2 FROM sales)",
        "SELECT count(*) FROM sales WHERE size > 8",
    )
    assert "by 10 was rounded down" in band
    assert "median(a)" in middle
    assert 'Cells of "size" that are no numbers were skipped: 2.' in skipped


def test_a_column_is_a_year_or_a_month_only_by_its_name_and_its_values(client, owner, model):
    data = "year,month,cost per year,last year\n1987,5,1995,45\n2001,12,2005,55\n2002,1,2001,5\n"
    chat = chat_with(client, owner, spreadsheet(owner, "t.csv", data))
    sql = 'SELECT year / 10, (month + 2) / 3, "cost per year" / 10, "last year" / 10 FROM t LIMIT 1'
    assert flat_rows(query(chat, model, sql)[0]) == "198,2,199.5,4.5"
