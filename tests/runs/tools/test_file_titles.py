"""A search tells the model each file's title, and no more of closed files than it found."""

import pytest

from builder.providers.models import Model
from tests.support.factories import Chat, document, publish, tool_results
from tests.support.hits import paragraphs
from tests.support.servers import call, say


@pytest.fixture
def search(client, owner, model):
    """Has a GPT with these files search once, and returns its model's result and the page."""

    def run(texts, as_visitor=False, **arguments):
        files = [document(owner, name, text).pk for name, text in texts.items()]
        gpt = publish(owner, knowledge=files)
        chat = Chat.visit(gpt.links.create()) if as_visitor else Chat.own(client, gpt)
        model.will(call("search_knowledge", **arguments), say("Yes"))
        assert chat.ask("Which?").status == "done"
        return tool_results(model)[0], chat.page

    return run


MANUALS = {
    "DOC-1.md": "# Kettle K300\n\nHot.\n\n## Service\n\n### Warranty\n\nGuaranteed for 3 years.",
    "DOC-2.txt": f"Toaster T4\n\n{paragraphs(range(40))}\n\nGuaranteed for 5 years.",
    "DOC-3.txt": "Falcon plan\n\nForty roles will go.",
}
POLICIES = {f"travel-{year}.txt": f"The hotel cap is £{year}0." for year in range(2018, 2027)} | {
    "SECRET-redundancy.txt": "Forty roles will go."
}


@pytest.mark.parametrize(
    ("name", "trail"),
    [("scripted", "Kettle K300 › Service › Warranty"), ("tiny-1b", "Kettle K300 › Warranty")],
)
def test_every_model_is_told_the_titles_of_the_files_that_were_found(search, model, name, trail):
    Model.objects.update(name=name)
    result, _page = search(MANUALS, as_visitor=True, query="guaranteed")
    assert f"DOC-1.md, {trail}:" in result
    assert "DOC-2.txt, Toaster T4:" in result
    assert "Falcon" not in str(model.asked)


def test_a_title_that_the_name_has_is_not_repeated(search):
    result, _page = search({"toaster_t4.txt": MANUALS["DOC-2.txt"]}, query="guaranteed")
    assert "] toaster_t4.txt:" in result


def test_a_small_model_gets_a_tables_title_and_units(search, model):
    Model.objects.update(name="tiny-1b")
    rows = "".join(f"| Item{number} | {number} |\n" for number in range(200))
    text = f"Sales rose.\n\nParent company\n(in millions)\n\n| Item | 2025 |\n| --- | --- |\n{rows}"
    assert "Parent company\n(in millions)" in search({"a.md": text}, query="Item150")[0]


@pytest.mark.parametrize("as_visitor", [False, True])
@pytest.mark.parametrize(("part", "years"), [("k300", "3"), ("toaster T4", "5")])
def test_files_are_named_by_their_titles_too(search, as_visitor, part, years):
    result, _page = search(MANUALS, as_visitor, query="guaranteed", files=[part])
    assert result.count("Guaranteed for") == result.count(f"for {years} years") == 1


@pytest.mark.parametrize("query", ["banana", "hotel cap", "summarise this"])
def test_a_right_guess_at_a_closed_files_name_gets_what_a_wrong_one_does(owner, model, query):
    files = [document(owner, name, text).pk for name, text in reversed(POLICIES.items())]
    link = publish(owner, knowledge=files).links.create()
    results = []
    for guess in ("redundancy", "merger"):
        model.will(call("search_knowledge", query=query, files=[guess]), say("No"))
        Chat.visit(link).ask("Which?")
        results += tool_results(model)
    assert results[0] == results[1]
    assert "SECRET" not in results[0]


@pytest.mark.parametrize("year", ["2018", "2026"])
def test_files_narrows_a_search_of_closed_files(search, year):
    result, _page = search(POLICIES, as_visitor=True, query="hotel cap", files=[year])
    assert result.count("The hotel cap") == result.count(f"£{year}0") == 1


def test_a_model_is_told_when_files_could_not_narrow_a_search_of_closed_files(search):
    result, _page = search(POLICIES, as_visitor=True, query="hotel cap", files=["2031"])
    assert "these are from all the files" in result
    assert "SECRET" not in result


def test_an_editors_card_lists_the_files_in_words(search):
    _result, page = search(MANUALS, query="guaranteed", files=["DOC-1", "DOC-2"])
    assert "<dd>DOC-1, DOC-2</dd>" in page


@pytest.mark.parametrize("as_visitor", [False, True])
def test_only_an_editor_sees_the_tokens_of_a_step(search, as_visitor):
    _result, page = search(MANUALS, as_visitor, query="guaranteed")
    assert "Chose what to do" in page
    assert ("tokens read" in page) != as_visitor
