import random
from decimal import Decimal

import pytest

from tests.support.typed_tables import column_of, names, notes, table_of, values


@pytest.mark.parametrize(
    ("cells", "expected", "kind", "unit"),
    [
        (["1", "-2", "+3", ""], [1, -2, 3, None], "integer", ""),
        (["1", "2.5", ".5", "7."], [1, 2.5, 0.5, 7], "number", ""),
        (["$1,200", "$35"], [1200, 35], "integer", "$"),
        (["$1,200.50", "-$3", "$-4", "($5)", "$ (6.00)"], [1200.5, -3, -4, -5, -6], "number", "$"),
        (["12%", "7.5 %", "-0.07%"], [12, 7.5, -0.07], "number", "%"),
        (["1.200,50 €", "1.200 €", "12,- €"], [1200.5, 1200, 12], "number", "€"),
        (["1 200,50", "3\u202f400", "5\xa0600,1"], [1200.5, 3400, 5600.1], "number", ""),
        (["CHF 1'200.50", "CHF 1’000"], [1200.5, 1000], "number", "CHF"),
        (["₹12,34,567.50", "₹1,00,000", "Rs.500"], [1234567.5, 100000, 500], "number", "₹"),
        (["(300)", "300-", "−300", "–300"], [-300] * 4, "integer", ""),
        (["１２３", "１，２００．５", "－４"], [123, 1200.5, -4], "number", ""),
        (["¥1,200", "￥30", "45元", "1.5万元", "2亿"], [1200, 30, 45, 15000, 2e8], "integer", "¥"),
        (["USD 5", "6 USD", "$7"], [5, 6, 7], "integer", "USD"),
        (["$1.1M", "$250k", "$3bn", "$2m"], [1_100_000, 250_000, 3e9, 2e6], "integer", "$"),
        (["5 kg", "2.5kg"], [5, 2.5], "number", "kg"),
        (["1 day", "2 days"], [1, 2], "integer", "days"),
        (["$5/month", "$7 / month"], [5, 7], "integer", "$/month"),
        (["1e-05", "1.5E+3", "2"], [0.00001, 1500, 2], "number", ""),
        (["0.30000000000000004", "0"], [0.30000000000000004, 0], "number", ""),
        (["0,125", "1,250"], [0.125, 1.25], "number", ""),
        (["1,200", "1,200,000"], [1200, 1200000], "integer", ""),
        (["\u200e12\u200b", " 13 "], [12, 13], "integer", ""),
        (["TRUE", "false", ""], [1, 0, None], "integer", ""),
    ],
)
def test_numbers_are_read_as_people_write_them(cells, expected, kind, unit):
    table = column_of(cells)
    assert values(table) == expected
    assert (table.columns[1].type, table.columns[1].unit) == (kind, unit)
    assert names(table) == ["Item", "Value"]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("Value", ["12345", "67890", "00420"]),
        ("Value", ["12345678901234567890", "1"]),
        ("Value", ["4111 1111 1111 1111", "5500 0000 0000 0004"]),
        ("Value", ["+4915112345678", "+14155550100"]),
        ("Value", ["555-0100", "(020) 7946 0000"]),
        ("Phone", ["4155550100", "415 555 010"]),
        ("手机号", ["13800138000", "13900139000"]),
        ("ZIP code", ["90210", "10001"]),
        ("Value", ["1001", "1002", "1003", "1004", "1004A"]),
        ("Value", ["12E3", "45E1"]),
        ("Value", ["12B", "14B", "5 Elm", "3rd"]),
        ("Version", ["1.1", "1.10", "2.0"]),
        ("Value", ["1.2.10", "1.3.11", "2.10.12"]),
        ("Value", ["10.0.0.1", "192.168.100.200"]),
        ("Value", ["NA", "ZA", "None", "null", "-", "N/A"]),
        ("Value", ["yes", "no"]),
        ("身份证", ["11010119900307123X", "110101199003071234"]),
    ],
)
def test_codes_and_words_stay_text_exactly_as_written(name, cells):
    table = column_of(cells, name)
    assert values(table, name) == cells
    assert table.columns[1].type == "text"


def test_an_id_that_is_guarded_from_excel_loses_its_guard():
    assert values(column_of(['="00420"', "'00421"])) == ["00420", "00421"]


def test_a_count_of_calls_is_no_phone_number():
    assert values(column_of(["12", "300"], "Phone calls"), "Phone calls") == [12, 300]


@pytest.mark.parametrize(("last", "kind"), [("00420", "text"), ("2.5", "number"), ("7", "integer")])
def test_the_last_row_counts_for_the_type(last, kind):
    table = column_of([*(str(number % 97) for number in range(5000)), last])
    assert table.columns[1].type == kind
    assert len(table.rows) == 5001


def test_placeholders_among_numbers_are_null_and_named():
    table = column_of(["N/A", "5", "-", "TBD", "#DIV/0!", "7", "NaN", "暂无"])
    assert values(table) == [None, 5, None, None, None, 7, None, None]
    assert '6 cells with "N/A", "-", "TBD", "#DIV/0!"' in notes(table)
    assert names(table) == ["Item", "Value"]


def test_a_few_words_among_numbers_are_kept_beside_them():
    table = column_of(["$5", "$6", "on request", "$7", "$8"])
    assert values(table) == [5, 6, None, 7, 8]
    assert values(table, "Value text") == [None, None, "on request", None, None]
    assert 'Their text is in "Value text"' in notes(table)


def test_many_words_among_numbers_make_text_with_a_warning():
    table = column_of(["5", "6", "7", "some", "lots"])
    assert table.columns[1].type == "text"
    assert "Do not sum" in notes(table)


def test_mixed_currencies_get_a_column_to_group_by():
    table = column_of(["$5", "€6", "7 USD"])
    assert values(table) == [5, 6, 7]
    assert values(table, "Value currency") == ["$", "€", "$"]
    assert table.columns[1].unit == ""
    assert 'group by "Value currency"' in notes(table)


def test_an_added_column_is_named_rightly_when_its_name_is_taken():
    table = table_of("Fee,Fee unit\n5 kg,a\n6 lb,b\n")
    assert values(table, "Fee unit 2") == ["kg", "lb"]
    assert 'group by "Fee unit 2"' in notes(table)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('Item,Value\na,"1,200"\nb,"3,450"\n', [1200, 3450]),
        ("Item,Value\na,1.200\nb,3.450\n", [1.2, 3.45]),
        ("Item;Value\na;1.200\nb;3.450\n", [1200, 3450]),
        ("Item;Value\na;1,205\nb;3,451\n", [1.205, 3.451]),
        ("Item;Value\na;1,200\nb;950\n", [1200, 950]),
        ("Item;Value;Rate\na;1.200;0.5\nb;3.450;1.25\n", [1.2, 3.45]),
        ("Item\tValue\tRate\na\t1.200\t0,5\nb\t3.450\t1,25\n", [1200, 3450]),
    ],
)
def test_an_ambiguous_column_follows_the_file_and_says_so(text, expected):
    table = table_of(text)
    assert values(table) == expected
    assert "it was assumed that" in notes(table)


def test_one_column_of_decimal_commas_is_not_cut_in_two():
    assert values(table_of("Value\n1,50\n2,75\n3\n")) == [1.5, 2.75, 3]


def test_a_number_too_large_to_hold_is_null():
    assert values(column_of(["1e+999", "0", "2"])) == [None, 0, 2]


def grouped(whole, sign, is_indian):
    head, groups = whole[:-3], [whole[-3:]]
    size = 2 if is_indian else 3
    while head:
        head, groups = head[:-size], [head[-size:], *groups]
    return sign.join(groups)


@pytest.mark.parametrize("seed", range(10))
def test_any_column_written_in_one_convention_is_read_back(seed):
    chance = random.Random(seed)
    for _ in range(20):
        sign, mark = chance.choice([",.", ".,", " ,", " .", "'.", ("", "."), ("", ",")])
        is_indian = sign == "," and chance.random() < 0.3
        negative = chance.choice(["-{}", "({})", "{}-", "−{}"])
        unit = chance.choice(["{}", "${}", "{} €", "{}元", "{}%", "GBP {}", "{} kg"])
        # One number with cents shows which sign is the decimal mark.
        numbers = [Decimal("12.34")] + [
            Decimal(chance.randrange(-(10**size), 10**size)).scaleb(-chance.randrange(4))
            for size in chance.choices(range(1, 13), k=30)
        ]
        chance.shuffle(numbers)
        cells = []
        for number in numbers:
            whole, _, decimals = f"{abs(number):f}".partition(".")
            text = unit.format(grouped(whole, sign, is_indian) + (decimals and mark + decimals))
            cells.append(negative.format(text) if number < 0 else text)
        table = column_of(cells, separator=chance.choice(",;\t"))
        assert values(table) == list(map(float, numbers)), cells


@pytest.mark.parametrize("odd", ["TBD", "see note", "待定", "Q3", "tbc-2", "ca. 500"])
@pytest.mark.parametrize("count", [2, 30])
def test_one_odd_cell_leaves_a_column_numbers(odd, count):
    amounts = [90 + number * 7 for number in range(count)]
    table = column_of([amounts[0], odd, *amounts[1:]])
    assert values(table) == [amounts[0], None, *amounts[1:]]
    assert odd in notes(table)


@pytest.mark.parametrize("name", ["Version", "Release", "app_version", "固件版本"])
def test_versions_keep_their_last_zero(name):
    assert values(column_of(["1.1", "1.10", "1.2"], name), name) == ["1.1", "1.10", "1.2"]


def test_numbers_that_may_be_versions_keep_their_spelling_beside_them():
    table = column_of(["1.1", "1.10", "1.2"], "Build cost")
    assert values(table, "Build cost") == [1.1, 1.1, 1.2]
    assert values(table, "Build cost text") == ["1.1", "1.10", "1.2"]


def test_chinese_amounts_with_several_places_are_read():
    table = column_of(["3万5", "3万5千", "1千5", "1万05", "1亿2000万", "2.5万", "800"])
    assert values(table) == [35000, 35000, 1500, 10005, 120_000_000, 25000, 800]


@pytest.mark.parametrize(
    ("name", "cells", "expected", "unit"),
    [
        ("Weight", ["500 g", "1.5 kg", "2kg"], [500, 1500, 2000], "g"),
        ("重量", ["500克", "2公斤", "3斤"], [500, 2000, 1500], "克"),
        ("Weight (kg)", ["500 g", "2 kg"], [0.5, 2], "kg"),
        ("weight_kg", ["2", "3", "500 g"], [2, 3, 0.5], "kg"),
    ],
)
def test_grams_and_kilograms_become_one_unit(name, cells, expected, unit):
    table = column_of(cells, name)
    assert values(table, name) == expected
    assert table.columns[1].unit == unit


def test_one_unit_among_bare_numbers_is_not_given_to_all():
    table = column_of(["2", "3", "500 g"])
    assert values(table, "Value unit") == [None, None, "g"]
    assert table.columns[1].unit == ""


def test_units_in_a_column_of_their_own_are_pointed_out():
    table = table_of("Item,Weight,Unit\na,500,g\nb,2,kg\nc,3,kg\n")
    assert "Do not sum amounts across them" in notes(table)
