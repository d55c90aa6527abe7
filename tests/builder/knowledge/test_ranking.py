import random

import pytest

from builder.knowledge.models import Document
from builder.knowledge.ranking import editions, references, relevance, statements
from builder.knowledge.reranking import rerankers
from builder.knowledge.search import search
from tests.support import sample_files
from tests.support.factories import document

CARE = "Dust the shade with a dry cloth, and let the bulb cool before you touch it. " * 16


def hits(documents, query, limit=5):
    return search([each.pk for each in documents], query, limit)


def names(documents, query):
    return [hit.document.name for hit in hits(documents, query)]


def pages(documents, query):
    return [hit.page for hit in hits(documents, query)]


@pytest.mark.parametrize(
    "pattern", ["leave-rules-{}.txt", "LeaveRules{}.txt", "{}Q1_leave_rules.txt", "休假规定{}.txt"]
)
@pytest.mark.parametrize("year", ["2023", "FY2023", "FY23", "2023年"])
def test_a_year_finds_the_file_that_is_named_after_it(owner, pattern, year):
    rules = [
        document(owner, pattern.format(2020 + n), f"Staff have {20 + n} days of leave.")
        for n in range(6)
    ]
    assert names(rules, f"days of leave under the {year} rules")[0] == pattern.format(2023)


def test_of_several_years_the_last_ones_report_comes_first(owner):
    reports = [document(owner, f"report {year}.txt", f"Lamps: {year}0") for year in (2021, 2022)]
    assert names(reports, "How did lamps change from 2021 to 2022?")[0] == "report 2022.txt"


@pytest.mark.parametrize(
    "editions_by_age",
    [
        ["leave-2019.txt", "leave-2020.txt", "leave-2021.txt"],
        ["Leave v2 OLD.txt", "Leave v9.txt", "leave_v10_FINAL (2).txt"],
        ["休假2021版.txt", "休假2022年3月.txt", "休假2022年11月修订.txt"],
    ],
)
def test_with_no_year_the_current_edition_comes_first(owner, editions_by_age):
    rules = [document(owner, name, f"Staff get {name[::-1]}.") for name in editions_by_age]
    assert names(rules, "What do staff get?") == editions_by_age[::-1]


@pytest.mark.parametrize(
    ("query", "year"), [("hotel cap", 2030), ("the cap last year", 2029), ("去年的上限", 2029)]
)
def test_next_years_edition_is_not_yet_the_current_one(query, year):
    years = [2028, 2029, 2030, 2031]
    lost = editions.penalties(editions.series_in(f"cap {n}.pdf" for n in years), query, 2030)
    assert years[min(lost, key=lost.get)] == year


def test_a_year_in_chinese_numerals_is_a_year(owner):
    rules = [
        document(owner, f"手册{year}.txt", f"年假{year % 20}天") for year in (2023, 2024, 2025)
    ]
    assert names(rules, "二〇二四年的年假")[0] == "手册2024.txt"


@pytest.mark.parametrize("asked", ["Can I pay by cheque for", "How much is delivery for"])
def test_naming_a_product_does_not_bury_the_shops_terms(owner, asked):
    sections = "".join(f"## Step {n}\nTurn knob {n}.\n" for n in range(8))
    files = [
        document(owner, f"{n}.md", f"# {name} lamp\n{sections}")
        for n, name in enumerate(["Alder", "Birch", "Cedar"])
    ]
    terms = "# Terms\n## Delivery\nIt costs 4 euros.\n## Paying\nYou can pay by cheque.\n"
    files.append(document(owner, "terms.md", terms))
    assert names(files, f"{asked} the Birch lamp?")[:2] == ["terms.md", "1.md"]


def test_words_find_a_name_that_runs_them_together(owner):
    firms = [
        document(owner, f"{name}_2022.txt", f"We have {count} workshops.")
        for count, name in enumerate(["REDFERN", "NORTHERNLAMPS", "OAKLEY"])
    ]
    assert names(firms, "How many workshops has Northern Lamps?")[0] == "NORTHERNLAMPS_2022.txt"


@pytest.mark.parametrize("name", ["rota.txt", "old rota.txt", "值班表.txt"])
def test_a_files_whole_name_finds_it_though_its_text_has_none_of_it(owner, name):
    files = [
        document(owner, "notes.txt", "The old rota is a txt file. 值班表在别处。"),
        document(owner, "old rota.txt", "Monday: Ann."),
        document(owner, "rota.txt", "Monday: Bo."),
        document(owner, "值班表.txt", "Monday: Cai."),
    ]
    [first, *_] = hits(files, f"what is in {name}?")
    assert first.document.name == name
    assert first.is_relevant


@pytest.mark.parametrize("title", ["{} desk lamp\nHandbook", "# {} desk lamp", "{} LAMPS LTD."])
def test_a_passage_far_below_a_title_is_found_by_it(owner, title):
    lamps = [
        document(owner, f"{n}.md", f"{title.format(name)}\n\n{CARE * 6}\n\nThe fuse is {n} A.")
        for n, name in enumerate(["Alder", "Birch", "Cedar", "Damson"], 3)
    ]
    assert "The fuse is 5 A." in hits(lamps, "Which fuse does the Cedar take?")[0].passage.text


def test_a_common_word_in_a_name_does_not_bury_the_answer_elsewhere(owner):
    prices = "".join(f"# Lamp {n}\nThe price is {n} euros.\n" for n in range(20))
    faq = "# Repairs\nThe price of a repair is 15 euros.\n# Gifts\nWe hide the price.\n"
    files = [document(owner, "price list.md", prices), document(owner, "faq.md", faq)]
    assert "15 euros" in hits(files, "price of a repair")[0].passage.text


def test_a_name_in_traditional_characters_is_found_by_simplified_ones(owner):
    files = [
        document(owner, name, f"期限：{n}天") for n, name in enumerate(["退貨.txt", "發票.txt"])
    ]
    assert names(files, "发票的期限")[0] == "發票.txt"


def test_a_name_that_changes_is_searched_anew(owner):
    files = [document(owner, name, f"Open at {n}.") for n, name in enumerate(["a.txt", "b.txt"])]
    assert names(files, "When is Leeds open?")[0] == "a.txt"
    files[1] = Document.objects.create(content=files[1].content, name="Leeds.txt")
    assert names(files, "When is Leeds open?")[0] == "Leeds.txt"


def test_five_hits_are_five_pages_and_each_keeps_its_other_matches(owner):
    full = "\n".join(f"A brass lamp of the brass range, in brass, number {n}." for n in range(45))
    book = document(
        owner, "a.pdf", sample_files.pdf([full, *(f"{word} brass" for word in "abcdef")])
    )
    found = hits([book], "brass lamp")
    assert len({hit.page for hit in found}) == 5
    assert found[0].page == 1
    assert {passage.page for passage in found[0].others} == {1}


def test_a_long_section_and_a_long_sheet_are_many_places(owner):
    text = document(owner, "a.txt", "\n\n".join([CARE] * 30))
    positions = sorted(hit.passage.pk for hit in hits([text], "dry cloth"))
    assert len(positions) == 5
    assert positions[-1] - positions[0] > 10
    sheet = document(owner, "a.csv", "id,item\n" + "".join(f"{n},lamp\n" for n in range(900)))
    assert len({hit.passage.rows for hit in hits([sheet], "lamp", limit=8)}) == 8


def test_a_chinese_question_is_not_matched_by_how_it_asks(owner):
    texts = ["灯泡多久可以送到？一般三天。", "押金在退租后十天内退还。", "门店每天九点开门。"]
    files = [document(owner, f"{n}.txt", text) for n, text in enumerate(texts)]
    assert names(files, "押金多久可以拿到")[0] == "1.txt"


def test_words_that_stand_together_come_first(owner):
    apart = "The rate of pay is set in May, and the office that deals with tax is upstairs."
    together = "The office upstairs deals with pay in May, and that is where the tax rate is set."
    files = [document(owner, "a.txt", apart), document(owner, "b.txt", together)]
    assert names(files, "tax rate") == ["b.txt", "a.txt"]


@pytest.mark.parametrize(
    ("query", "page"),
    [
        ("Which date is on page 7?", 7),
        ("the date on the cover page", 1),
        ("date on the last page", 8),
        ("第三页写了什么", 3),
        ("What does Figure 2 show?", 5),
        ("fig. 2", 5),
    ],
)
def test_a_page_or_a_figure_is_found_by_its_number(owner, query, page):
    texts = [f"Lamps of kind {word}" for word in "abcdefgh"]
    texts[1] = "Figure 2 shows the date of each page. See figure 2, and what figure 2 does."
    texts[3] = "Figure 21: Shades"
    texts[4] = "Figure 2: Bulbs by the month in which they were sold"
    assert pages([document(owner, "a.pdf", sample_files.pdf(texts))], query)[0] == page


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("pages 3 and 12", [3, 12]),
        ("p. 4", [4]),
        ("第十二页, 第 20 頁, 第二十页", [12, 20]),
        ("a 10 page report, top 5, homepage 3", []),
    ],
)
def test_the_pages_that_a_query_names(query, expected):
    assert references.pages_in(query) == expected


def table(*labels):
    rows = [f"| {label} | {n},200 | {n},100 |" for n, label in enumerate(labels * 4, 1)]
    return "\n".join(["| | 2024 | 2023 |", "| --- | --- | --- |", *rows])


REPORTS = {
    "english": {
        "Contents": "| Part | Page |\n| --- | --- |\n"
        + "| Consolidated Balance Sheets | 9 |\n" * 9,
        "Review": "The balance sheet, the income statement and capex have a good quick ratio.",
        "Balance Sheet": table("Assets", "Loans"),
        "Consolidated Statements of Earnings": table("Net sales", "Wages", "Tax"),
        "Consolidated Statements of Comprehensive Income": table("Net income", "Hedges", "Other"),
        "Consolidated Statements of Financial Position": table("Cash", "Stock", "Total assets"),
        "Consolidated Statement of Cash Flows (Unaudited)": table(
            "Operating items", "Plant bought"
        ),
        "Notes to the accounts": "Consolidated Balance Sheets\n\n" + table("Assets", "As restated"),
    },
    "chinese": {
        "经营讨论": "公司的速动比率、毛利率和资本支出均有改善，详见资产负债表。",
        "1、合并资产负债表": table("货币资金", "资产总计"),
        "2、母公司资产负债表": table("货币资金", "存货", "资产总计"),
        "3、合并利润表": table("营业收入", "营业成本"),
        "5、合并现金流量表": table("经营活动现金流入", "购建固定资产"),
    },
}


@pytest.mark.parametrize(
    ("language", "query", "heading"),
    [
        ("english", "Use the balance sheet", "Consolidated Statements of Financial Position"),
        ("english", "What is the quick ratio?", "Consolidated Statements of Financial Position"),
        ("english", "COGS, from the P&L", "Consolidated Statements of Earnings"),
        ("english", "How much capex?", "Consolidated Statement of Cash Flows (Unaudited)"),
        ("english", "毛利率是多少", "Consolidated Statements of Earnings"),
        ("chinese", "速动比率是多少", "1、合并资产负债表"),
        ("chinese", "母公司的速动比率", "2、母公司资产负债表"),
        ("chinese", "2024年毛利率", "3、合并利润表"),
        ("chinese", "資本支出", "5、合并现金流量表"),
    ],
)
def test_a_figure_finds_the_statement_that_it_is_worked_out_from(owner, language, query, heading):
    text = "\n".join(f"# {title}\n{body}\n" for title, body in REPORTS[language].items())
    found = hits([document(owner, "report.md", text)], query, limit=2)
    assert heading in [hit.passage.heading for hit in found]


@pytest.mark.parametrize("query", ["How do I change the bulb?", "steps to take", "苹果多少钱"])
def test_other_questions_ask_for_no_statement(query):
    assert statements.asked_for(query) == {}


def test_a_reranker_moves_a_passage_up_but_does_not_overrule_a_clear_match(owner, monkeypatch):
    texts = ["A brass lamp needs polish.", "A brass lamp needs oil.", "Brass is a metal."]
    files = [document(owner, f"{n}.txt", text) for n, text in enumerate(texts)]
    logits = dict(zip(texts, [-1, 1, 0], strict=True))
    monkeypatch.setattr(rerankers, "scores", lambda index, query, each: [logits[t] for t in each])
    assert names(files, "what a brass lamp needs") == ["1.txt", "0.txt", "2.txt"]


def test_passages_that_the_reranker_had_no_time_for_keep_their_order(owner, monkeypatch):
    files = [document(owner, f"{n}.txt", "lamp" + " shade" * n) for n in range(5)]
    before = names(files, "lamp")
    monkeypatch.setattr(rerankers, "scores", lambda index, query, texts: [-9, -8])
    assert names(files, "lamp")[2:] == before[2:]


def test_function_words_alone_make_nothing_relevant(owner):
    files = [document(owner, "a.txt", "The shop is in the middle of the town.")]
    assert not any(hit.is_relevant for hit in hits(files, "What is the capital of Peru?"))
    assert hits(files, "Where is the shop?")[0].is_relevant


@pytest.mark.parametrize(
    ("count", "held", "cosine", "logit", "expected"),
    [
        (10, 0, 0.5, -5, "UNRELATED"),
        (10, 0, 0.5, None, "UNRELATED"),
        (10, 0, 0.58, -4, "DOUBTFUL"),
        (10, 0, 0.67, -3, "RELEVANT"),
        (10, 1, 0.5, -9, "RELEVANT"),
        (100_000, 0, 0.67, -3, "DOUBTFUL"),
        (10, 0, None, None, "RELEVANT"),
        (10, 0, None, -8, "DOUBTFUL"),
    ],
)
def test_relevance_takes_every_sign_into_account(count, held, cosine, logit, expected):
    assert relevance.judge(relevance.Signs(count, held, True, cosine, logit)).name == expected


def test_any_query_gives_different_places_in_order_with_scores_from_0_to_1(owner):
    files = [
        document(owner, "Lamps_2022.pdf", sample_files.pdf(sample_files.POLICY)),
        document(
            owner, "报告.md", "\n".join(f"# {a}\n{b}\n" for a, b in REPORTS["chinese"].items())
        ),
        document(owner, ".txt", CARE * 5),
    ]
    bits = [
        "lamp",
        "the",
        "page ",
        "第",
        "十",
        "页",
        "2",
        "FY22",
        ".pdf",
        "Lamps_2022",
        "Table ",
        "利润表",
        "(",
        "[",
        "\\",
        "*",
        "٣",
        "²",
        " ",
        "\n",
        "ß",
    ]
    for seed in range(300):
        chance = random.Random(seed)
        found = hits(files, "".join(chance.choices(bits, k=chance.randint(0, 12))))
        assert len({hit.passage.pk for hit in found}) == len(found) <= 5
        assert all(0 <= hit.share <= 1 for hit in found)
        assert [hit.score for hit in found] == sorted((hit.score for hit in found), reverse=True)
