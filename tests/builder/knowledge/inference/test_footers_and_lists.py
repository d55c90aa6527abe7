import pytest

from tests.support.typed_tables import as_csv, as_xlsx, names, notes, table_of, values

PAYROLL = [
    ["序号", "姓名", "部门", "基本工资", "实发"],
    *([n, f"员工{n}", "销售" if n % 2 else "行政", 5000 + n * 37, 4500 + n] for n in range(1, 31)),
]


@pytest.mark.parametrize("is_workbook", [False, True])
@pytest.mark.parametrize("gap", [[], [[]]])
@pytest.mark.parametrize(
    "footer",
    [
        ["制表人: 张三", "", "审核: 李四", "", "日期: 2025-03-01"],
        ["制表人：", "张三", "审核：", "李四", "2025-03-01"],
        ["单位负责人：王五", "", "财务：李四", "", "出纳：赵六"],
        ["", "制表人", "张三", "审核人", "李四"],
        ["总经理签字", "", "财务签字"],
        ["Prepared by", "Ann", "", "Approved by", "Bob"],
        ["Reviewed by", "Ann"],
        ["Signature ______", "", "Date ______"],
    ],
)
def test_signatures_under_a_payroll_are_no_row(footer, gap, is_workbook):
    rows = [*PAYROLL, *gap, footer]
    table = table_of(as_xlsx(rows), ".xlsx") if is_workbook else table_of(as_csv(rows))
    assert values(table, "序号") == list(range(1, 31))
    assert names(table) == PAYROLL[0]
    assert next(filter(None, footer)) in notes(table)


@pytest.mark.parametrize("rule", ["", "-" * 80 + "\n"])
def test_the_summary_under_an_alipay_export_is_no_row(rule):
    rows = "".join(
        f"20250101220014{n:010}\t,2025-01-{n % 28 + 1:02} 10:00:00 ,商户{n % 7} ,{n}.50 ,支出 ,\n"
        for n in range(60)
    )
    text = (
        "支付宝交易记录明细查询\n账号:[ann@example.com]\n-------交易记录明细列表-------\n"
        f"交易号 ,交易创建时间 ,交易对方 ,金额（元）,收/支 ,\n{rows}{rule}共60笔记录\n"
        "已收入:0笔,0.00元\n已支出:60笔,1800.00元\n导出时间:[2025-03-01 10:00:00]    用户:张三\n"
    )
    table = table_of(text.encode("gbk"))
    assert (len(table.rows), sum(values(table, "金额（元）"))) == (60, 1800)
    assert "共60笔记录" in notes(table)


@pytest.mark.parametrize(
    "last", ["Printed T-shirt,,20", "Signature Blend,,20", "Re: lunch,,20", "Re: lunch,Red,"]
)
def test_a_last_row_that_only_starts_like_a_footer_stays(last):
    assert len(table_of(f"Item,Colour,Price\nCap,Red,5\nMug,Blue,7\n{last}\n").rows) == 3


@pytest.mark.parametrize("name", ["Flag", "Customer type", ""])
@pytest.mark.parametrize("marks", [("x", "x"), ("VIP", "VIP"), ("VIP", "New")])
def test_marks_in_the_first_column_are_not_filled_down(name, marks):
    first, second = marks
    table = table_of(f"{name},Name,Fee\n{first},Ann,1\n,Bob,2\n,Cy,4\n{second},Di,9\n,Ed,20\n")
    assert [row[0] for row in table.rows] == [first, None, None, second, None]


def test_names_that_may_be_groups_are_filled_down_in_another_column():
    table = table_of("Owner,Name,Fee\nRed,Ann,1\n,Bob,2\nBlue,Cy,4\n,Dee,9\n")
    assert values(table, "Owner") == ["Red", None, "Blue", None]
    assert values(table, "Owner filled down") == ["Red", "Red", "Blue", "Blue"]


def test_groups_with_the_same_items_are_filled_down():
    table = table_of("Shop,Item,Fee\nOslo,Tea,1\n,Jam,2\nRome,Tea,4\n,Jam,9\n")
    assert values(table, "Shop") == ["Oslo", "Oslo", "Rome", "Rome"]


@pytest.mark.parametrize(
    ("text", "name", "expected"),
    [
        ("Fruit\nApple\nPear\n", "Fruit", ["Apple", "Pear"]),
        ("水果\n苹果\n梨\n", "水果", ["苹果", "梨"]),
        ("Name\n\nAnn\nBob\nCy\n", "Name", ["Ann", "Bob", "Cy"]),
        ("Amount\n\n10\n20\n35\n", "Amount", [10, 20, 35]),
        ("Staff 2025\nName\nAnn\nBob\n", "Name", ["Ann", "Bob"]),
        ("Report 2025\nAmount\n10\n20\n", "Amount", [10, 20]),
        ("Shopping list\n\nFruit\nApple\nPear\n", "Fruit", ["Apple", "Pear"]),
        ("Name\nLee, Ann\nRay, Bob\n", "Name", ["Lee, Ann", "Ray, Bob"]),
        ("a@example.com\nb@example.com\n", "column A", ["a@example.com", "b@example.com"]),
    ],
)
def test_the_heading_of_one_column_is_no_row(text, name, expected):
    assert values(table_of(text), name) == expected


def test_a_heading_that_may_be_an_item_is_pointed_out():
    assert '"Ann" was taken as the heading' in notes(table_of("Ann\nBob\nCy\n"))
    assert not table_of("Name\nBob\nCy\n").notes
