import random
from datetime import datetime, timedelta

import pytest

from tests.support.typed_tables import column_of, notes, table_of, values


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        *(
            (cell, "2025-03-01")
            for cell in [
                "2025-03-01",
                "2025/3/1",
                "2025.03.01",
                "2025年3月1日",
                "２０２５年３月１日（星期六）",
                "2025년 3월 1일",
                "1 March 2025",
                "01-Mar-25",
                "01MAR2025",
                "March 1st, 2025",
                "Mar. 1, 2025",
                "Saturday, March 1, 2025",
                "1. März 2025",
                "1er mars 2025",
                "1 de marzo de 2025",
                "01.03.2025",
                "2025-03-01 00:00:00",
            ]
        ),
        *(
            (cell, "2025-03-01 14:30:00")
            for cell in [
                "2025-03-01T14:30",
                "2025-03-01T14:30:00.000Z",
                "2025-03-01 14:30:00 +0800",
                "2025-03-01 14:30:00+00",
                "2025/3/1 2:30 PM",
                "Mar 1, 2025 at 2:30pm EST",
                "Sat, 01 Mar 2025 14:30:00 GMT",
                "2025年3月1日 下午2:30",
                "2025年3月1日14时30分",
            ]
        ),
        ("9:05", "09:05:00"),
        ("12:00 AM", "00:00:00"),
        ("3 p.m.", "15:00:00"),
    ],
)
def test_dates_and_times_become_iso(cell, expected):
    table = column_of([cell, cell])
    assert values(table) == [expected] * 2
    assert table.columns[1].type == {8: "time", 10: "date", 19: "datetime"}[len(expected)]


@pytest.mark.parametrize(
    ("last", "first"), [("25/12/2025", "2025-02-01"), ("12/25/2025", "2025-01-02")]
)
def test_one_date_settles_the_order_of_its_column(last, first):
    table = column_of(["01/02/2025"] * 500 + [last])
    assert values(table) == [first] * 500 + ["2025-12-25"]
    assert not table.notes


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Value,Fee\n01/02/2025,5\n", "2025-01-02"),
        ("Value,Fee\n01/02/2025,£5\n", "2025-02-01"),
        ("Value;Fee\n01/02/2025;5\n", "2025-02-01"),
        ("Value,Due\n01/02/2025,28/02/2025\n", "2025-02-01"),
        ("Due (dd/mm/yyyy),Fee\n01/02/2025,5\n", "2025-02-01"),
        ("日期,Fee\n25/02/01,5\n", "2025-02-01"),
        ("Value,Fee\n01/12/2024,5\n01/01/2025,5\n", "2024-12-01"),
    ],
)
def test_an_ambiguous_order_follows_the_file_and_is_said(text, expected):
    table = table_of(text)
    assert table.rows[0][0] == expected
    assert "ambiguous" in notes(table)
    assert expected in notes(table)


def test_a_column_in_both_orders_says_so():
    table = column_of(["13/01/2025", "14/01/2025", "01/15/2025"])
    assert values(table) == ["2025-01-13", "2025-01-14", "2025-01-15"]
    assert 'except "01/15/2025"' in notes(table)


def test_nobody_is_born_in_the_future():
    table = column_of(["13/05/62", "14/05/99", "15/05/04"], "Date of birth")
    assert values(table, "Date of birth") == ["1962-05-13", "1999-05-14", "2004-05-15"]
    assert "1962–2004" in notes(table)


def test_times_in_several_zones_are_moved_to_utc():
    table = column_of(["2025-03-01T01:00:00+08:00", "2025-03-01T01:00:00-05:00"])
    assert values(table) == ["2025-02-28 17:00:00", "2025-03-01 06:00:00"]
    assert "UTC" in notes(table)


def test_bare_numbers_are_dates_only_under_the_name_of_one():
    assert values(column_of(["20250301", "45718"], "Order date"), "Order date") == [
        "2025-03-01",
        "2025-03-02",
    ]
    assert values(column_of(["20250301", "45718"])) == [20250301, 45718]


def test_what_is_no_date_is_null_and_named():
    table = column_of(["2025-03-01"] * 4 + ["TBD", "0000-00-00", "2025-02-30"])
    assert values(table)[4:] == [None] * 3
    assert values(table, "Value text")[-1] == "2025-02-30"


def test_durations_are_hours():
    table = column_of(["7:30", "37:15"])
    assert (values(table), table.columns[1].unit) == ([7.5, 37.25], "hours")


@pytest.mark.parametrize(
    "cells", [["2025-03", "2025-04"], ["Mar 2025", "Apr 2025"], ["1/2", "3/4"]]
)
def test_months_and_fractions_are_no_days(cells):
    assert values(column_of(cells)) == cells


@pytest.mark.parametrize("seed", range(10))
def test_any_column_written_in_one_spelling_is_read_back(seed):
    chance = random.Random(seed)
    days = ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m-%d-%y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y"]
    for day in [*days, "%a %d-%b-%y", "%Y-%m-%d"]:
        clock = chance.choice([" %H:%M:%S", " %I:%M:%S %p", ", %H:%M:%S", "T%H:%M:%S"])
        # Only one order can read this day.
        moments = [datetime(1999, 12, 31, 0, 0, 1)] + [
            datetime(1970, 1, 1) + timedelta(seconds=chance.randrange(3 * 10**9)) for _ in range(40)
        ]
        chance.shuffle(moments)
        cells = [moment.strftime(day + clock) for moment in moments]
        assert values(column_of(cells)) == list(map(str, moments)), cells
