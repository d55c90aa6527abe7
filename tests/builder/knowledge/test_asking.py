import random

import pytest

from builder.knowledge.ranking import asking
from builder.knowledge.search import search
from tests.support import sample_files
from tests.support.factories import document


def pages(owner, texts, query):
    book = document(owner, "a.pdf", sample_files.pdf(texts))
    return [hit.page for hit in search([book.pk], query)]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("What is the margin? Round your answer to two decimal places.", "What is the margin?"),
        ("Answer in Chinese. How big is the 1,200.5 W lamp?", "How big is the 1,200.5 W lamp?"),
        ("Where is the logo? Format it as a list like ['Page 2', 'Page 4'].", "Where is the logo?"),
        ("When is it due? Format: YYYY-MM, e.g., 2020-01", "When is it due?"),
        ("营收是多少？保留两位小数。", "营收是多少？"),
        ("请用一句话回答，退货政策是什么", "退货政策是什么"),
    ],
)
def test_how_to_answer_is_not_searched_for(query, expected):
    assert asking.without_answer_form(query) == expected


@pytest.mark.parametrize(
    "query",
    [
        "Round to two decimal places.",
        "I have a K300. What is the date format?",
        "K300 display, date format",
        "打印机，输出格式",
        "The card is full. Format the card.",
        "What is the fee? For example, for 2 children.",
    ],
)
def test_a_subject_that_sounds_like_a_way_to_answer_is_kept(query):
    assert asking.without_answer_form(query) == query


def test_only_the_clauses_on_how_to_answer_are_lost():
    chance = random.Random(0)
    for _ in range(500):
        words = [f"lamp{number}" for number in range(chance.randint(1, 12))]
        marks = [" ", ", ", ". ", "? ", " (", ") ", "\n", " [", "] ", "。", ".", " - ", "... "]
        query = "What is " + "".join(word + chance.choice(marks) for word in words)
        kept = asking.without_answer_form(f"{query}. Answer briefly.")
        assert asking.letters(kept) == asking.letters(query), query


def test_an_example_of_the_answer_names_no_page(owner):
    texts = ["Lamps", "Shades", "Bulbs", "The logo"]
    assert pages(owner, texts, "Where is the logo? Answer like ['Page 2'].")[0] == 4


@pytest.mark.parametrize("quoted", ['"care of brass"', "“Care of Brass”"])
def test_a_quotation_finds_its_very_words(owner, quoted):
    texts = [
        "Brass care: how often to do it. Care for brass often.",
        "Lamps come in six sizes, and shades in nine. The care of\nbrass is a monthly job.",
        *(f"Shades of kind {word}" for word in "abcdef"),
    ]
    assert pages(owner, texts, f"How often is {quoted}?")[0] == 2
    assert pages(owner, texts, "How often is care of brass?")[0] == 1


def test_a_question_about_the_file_itself_finds_its_first_page(owner):
    texts = ["Lamps in Winter\nKestrel Institute", *(f"Lamps of kind {word}" for word in "abcdefg")]
    assert pages(owner, texts, "Who is behind this report?") == [1]


def test_a_blank_page_is_not_counted(owner):
    texts = ["Lamps", "", "July 2009", "A date for each lamp", ""]
    assert pages(owner, texts, "What date is on the second page?")[0] == 3
    assert pages(owner, texts, "What is on the last page?")[0] == 4
