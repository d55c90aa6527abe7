"""What search_knowledge tells the model."""

import json
import re
from io import BytesIO

import pytest
from PIL import Image

from builder.accounts.models import User
from builder.knowledge.models import Document
from builder.knowledge.ranking.relevance import Relevance
from builder.knowledge.tasks import read_files
from builder.providers.models import Model
from runs.engine.models import Source
from tests.support.factories import (
    Chat,
    browser_of,
    document,
    offered_tools,
    prompt_messages,
    publish,
    tool_results,
    work,
)
from tests.support.hits import hit, long_pages, paragraphs, will_find
from tests.support.servers import call, say

SINGLE = {"kind": "single"}


@pytest.fixture
def search(client, owner, model):
    """Has a GPT with these files search once, and returns what its model is told."""

    def run(files, arguments=None, **fields):
        model.will(call("search_knowledge", **{"query": "lamp"} | (arguments or {})), say("[1]"))
        gpt = publish(owner, knowledge=[file.pk for file in files], **fields)
        assert Chat.own(client, gpt).ask("Lamps?").status == "done"
        return tool_results(model)[0]

    return run


@pytest.fixture
def policies(owner):
    names = ["Travel_Policy_2024.txt", "Travel_Policy_2025.txt", "ÉTÉ 差旅.txt"]
    return [document(owner, name, f"A lamp costs {n}0 euros.") for n, name in enumerate(names, 1)]


def quoted_paragraphs(result):
    """The numbers of the paragraphs in each source of a result."""
    sources = re.split(r"(?m)^\[\d+\] .*:$", result)[1:]
    return [[int(number) for number in re.findall(r"P(\d+)start", text)] for text in sources]


@pytest.mark.parametrize(
    ("files", "prices"),
    [
        (["2025"], ["20"]),
        ("POLICY_2024", ["10"]),
        (["travel policy 2025"], ["20"]),
        (["été"], ["30"]),
        (["差旅", 2024], ["10", "30"]),
        ('["2025", "差旅"]', ["20", "30"]),
        ([], ["10", "20", "30"]),
        ([""], ["10", "20", "30"]),
        (None, ["10", "20", "30"]),
    ],
)
def test_a_search_keeps_to_the_files_that_it_names(search, policies, files, prices):
    assert sorted(re.findall(r"(\d+) euros", search(policies, {"files": files}))) == prices


def test_files_is_declared_as_an_optional_list_with_the_names(search, policies, model):
    search(policies)
    schema = model.asked[0]["tools"][0]["function"]["parameters"]
    assert schema["required"] == ["query"]
    assert schema["properties"]["files"]["items"] == {"type": "string"}
    assert all(file.name in schema["properties"]["files"]["description"] for file in policies)


def test_a_name_that_no_file_has_is_answered_with_those_that_there_are(search, policies):
    result = search(policies, {"files": ["2031"]})
    assert 'contains "2031"' in result
    assert "Travel_Policy_2025.txt" in result
    assert "euros" not in result


@pytest.mark.parametrize("who", ["visitor", "user"])
@pytest.mark.parametrize("is_open", [False, True])
@pytest.mark.parametrize("name", ["scripted", "tiny-1b"])
def test_the_names_of_closed_files_are_not_told(owner, model, policies, who, is_open, name):
    Model.objects.update(name=name)
    gpt = publish(owner, knowledge=[file.pk for file in policies], open_files=is_open)
    user = User.objects.create_user("user")
    gpt.shares.create(user=user)
    chat = Chat.visit(gpt.links.create()) if who == "visitor" else Chat.own(browser_of(user), gpt)
    model.will(call("search_knowledge", query="banana", files=["2031"]), say("No"))
    chat.ask()
    assert ("Travel_Policy" in json.dumps(model.asked[0])) == is_open
    assert ("Travel_Policy" in tool_results(model)[0]) == is_open


def test_a_visitors_card_does_not_name_the_files_that_were_searched(owner, model, policies):
    gpt = publish(owner, knowledge=[file.pk for file in policies])
    model.will(call("search_knowledge", query="lamp price", files=["Policy_2024"]), say("No"))
    chat = Chat.visit(gpt.links.create())
    chat.ask()
    assert "lamp price" in chat.page
    assert "Policy_2024" not in chat.page


def test_a_large_library_is_summed_up_and_listed_in_parts(client, owner, model):
    content = document(owner, "a.txt", "Lamps").content
    names = [f"Annual report of branch {number:03}.txt" for number in range(250)]
    files = [Document.objects.create(content=content, name=name) for name in names]
    model.will(*(call("list_files", skip=skip) for skip in (0, 100, 200)), say("Done"))
    Chat.own(client, publish(owner, knowledge=[file.pk for file in files])).ask()
    told = json.dumps(model.asked[0]["tools"][0])
    assert "250 files" in told
    assert "annual, report" in told
    assert len(told) < 1000
    assert "skip 100" in tool_results(model)[0]
    assert re.findall(r"Annual.*\.txt", "".join(tool_results(model))) == names


def test_the_best_hits_have_their_pages_and_the_rest_their_matches(search, owner, monkeypatch):
    file = document(owner, "a.pdf", long_pages(6, per_page=4))
    hits = [hit(file, f"P{number}start") for number in (5, 2, 9, 13)]
    will_find(monkeypatch, [*hits, hit(file, "P23start", "P20start")])
    result = search([file])
    assert re.findall(r"\[\d\] a.pdf, page (\d)", result) == list("21346")
    assert quoted_paragraphs(result) == [[4, 5, 6, 7], [0, 1, 2, 3], [9], [13], [20, 23]]
    assert len(result) <= 13_000


@pytest.mark.parametrize(
    ("context", "passages", "least", "most"),
    [(128_000, 5, 11_000, 13_000), (8192, 5, 5000, 7200), (128_000, 10, 20_000, 26_000)],
)
def test_a_result_fits_the_context_and_what_was_asked_for(
    search, owner, monkeypatch, context, passages, least, most
):
    Model.objects.update(context_size=context)
    file = document(owner, "a.txt", paragraphs(range(300)))
    will_find(monkeypatch, [hit(file, f"P{number}start") for number in range(20, 300, 25)])
    result = search([file], searching={"passages": passages})
    assert len(quoted_paragraphs(result)) == passages
    assert least < len(result) <= most


def test_a_long_section_gives_neighbours_that_no_other_source_has(search, owner, monkeypatch):
    text = f"# One\n\n{paragraphs(range(30))}\n\n# Two\n\n{paragraphs(range(30, 60))}"
    file = document(owner, "a.md", text)
    will_find(monkeypatch, [hit(file, "P28start"), hit(file, "P25start")])
    assert quoted_paragraphs(search([file])) == [[26, 27, 28, 29], [21, 22, 23, 24, 25]]


def test_a_small_model_gets_excerpts_and_no_more_tools(search, owner, model, monkeypatch):
    Model.objects.update(name="tiny-1b")
    file = document(owner, "a.pdf", long_pages(1, per_page=4))
    will_find(monkeypatch, [hit(file, "P1start")])
    assert len(search([file])) < 600
    assert offered_tools(model) == ["search_knowledge", "list_files", "read_file"]
    assert list(model.asked[0]["tools"][0]["function"]["parameters"]["properties"]) == ["query"]


@pytest.mark.processes
def test_a_citation_of_a_page_marks_the_passage_that_matched(search, client, owner, monkeypatch):
    file = document(owner, "a.pdf", long_pages(1, per_page=4))
    will_find(monkeypatch, [hit(file, "P2start")])
    search([file])
    url = f"/sources/{Source.objects.get().pk}"
    panel = client.get(url).text
    assert "P0start" in panel
    [marked] = re.findall(r'(?s)class="marked">(.*?)</p>', panel)
    assert re.findall(r"P\d+start", marked) == ["P2start"]
    page = Image.open(BytesIO(client.get(f"{url}/page").content)).convert("RGB")
    red, _green, blue = page.split()
    ink = red.point(lambda value: 255 * (value < 128)).getbbox()
    clear = red.point(lambda value: 255 * (value > 245))
    mark = Image.composite(
        blue.point(lambda value: 255 * (value < 160)), clear.point([0] * 256), clear
    )
    _left, top, _right, bottom = mark.getbbox()
    height = ink[3] - ink[1]
    assert ink[1] + 0.4 * height < top < bottom < ink[1] + 0.85 * height


def test_code_replies_with_the_passage_alone(client, owner, monkeypatch):
    file = document(owner, "a.txt", paragraphs(range(3)))
    will_find(monkeypatch, [hit(file, "P1start")])
    gpt = publish(owner, knowledge=[file.pk], architecture={"kind": "code"})
    assert re.findall(r"P\dstart", Chat.own(client, gpt).ask("Lamps").answer.text) == ["P1start"]


@pytest.fixture
def unrelated(owner, monkeypatch):
    """A file whose passage is the nearest to any query, and is not relevant."""
    file = document(owner, "a.txt", "A lamp costs 20 euros.")
    will_find(monkeypatch, [hit(file, "lamp", relevance=Relevance.UNRELATED)])
    return file


def test_the_model_is_told_when_nothing_is_relevant(search, unrelated):
    result = search([unrelated], {"query": "moons of Mars"})
    assert "Nothing relevant was found" in result
    assert "say that you do not know" in result
    assert "euros" not in result


@pytest.mark.parametrize("name", ["scripted", "tiny-1b"])
def test_in_doubt_the_model_gets_what_came_nearest(search, owner, monkeypatch, name):
    Model.objects.update(name=name)
    file = document(owner, "a.txt", "Send a photograph of any damage.")
    will_find(monkeypatch, [hit(file, "damage", relevance=Relevance.DOUBTFUL)])
    result = search([file], {"query": "it came smashed"})
    assert "Nothing relevant was found" in result
    assert "say that you do not know" in result
    assert "photograph" in result


@pytest.mark.parametrize("name", ["scripted", "tiny-1b"])
@pytest.mark.parametrize("kind", ["single", "chain"])
def test_a_fixed_architecture_is_told_so_too(client, owner, model, unrelated, name, kind):
    Model.objects.update(name=name)
    model.will(say("moons of Mars"), say("I do not know"))
    gpt = publish(owner, knowledge=[unrelated.pk], architecture={"kind": kind})
    Chat.own(client, gpt).ask("How many moons has Mars?")
    assert "say that you do not know" in prompt_messages(model)[-1]
    # A small model would make an answer out of any passage.
    assert ("euros" in prompt_messages(model)[-1]) == (name == "scripted")


def test_code_apologises_when_nothing_is_relevant(client, owner, unrelated):
    gpt = publish(owner, knowledge=[unrelated.pk], architecture={"kind": "code"})
    assert "I found nothing" in Chat.own(client, gpt).ask("Moons of Mars?").answer.text


@pytest.mark.parametrize(
    "message", ["Summarise this", "What is this file about?", "总结一下", "这份文件讲了什么？"]
)
def test_a_question_about_the_whole_file_gets_its_text(client, owner, model, unrelated, message):
    model.will(say("Lamps"))
    Chat.own(client, publish(owner, knowledge=[unrelated.pk], architecture=SINGLE)).ask(message)
    assert "20 euros" in prompt_messages(model)[-1]
    assert "do not know" not in prompt_messages(model)[-1]


def test_a_greeting_is_not_answered_with_ignorance(client, owner, model, unrelated):
    model.will(say("Hi"))
    Chat.own(client, publish(owner, knowledge=[unrelated.pk], architecture=SINGLE)).ask("Hello!")
    assert "do not know" not in prompt_messages(model)[-1]
    assert "deleted" not in prompt_messages(model)[-1]


def test_an_attachment_is_quoted_whatever_is_asked(client, owner, model, unrelated):
    chat = Chat.own(client, publish(owner, knowledge=[unrelated.pk], architecture=SINGLE))
    chat.post("Too rude?", files={"letter.txt": b"Pay me by Friday."})
    read_files()
    model.will(say("No"))
    work()
    assert "Pay me by Friday" in prompt_messages(model)[-1]
    assert "euros" not in prompt_messages(model)[-1]


def test_a_builders_own_prompt_is_not_overruled(client, owner, model, unrelated):
    steps = [
        {"name": "terms", "kind": "search", "text": "{{question}}"},
        {"name": "reply", "kind": "reply", "write": True, "text": "{{terms}} Translate."},
    ]
    gpt = publish(owner, knowledge=[unrelated.pk], architecture=SINGLE | {"steps": steps})
    model.will(say("火星"))
    Chat.own(client, gpt).ask("Mars")
    assert prompt_messages(model)[-1].endswith("found in the files. Translate.")


def test_a_small_model_is_given_its_example_in_chinese(client, owner, model, unrelated):
    Model.objects.update(name="tiny-1b")
    model.will(say("不知道"))
    gpt = publish(owner, knowledge=[unrelated.pk], architecture=SINGLE)
    Chat.own(client, gpt).ask("火星有几颗卫星？")
    assert "我不知道" in prompt_messages(model)[-1]


def test_an_agents_own_words_for_a_summary_still_get_the_text(client, owner, model, unrelated):
    model.will(call("search_knowledge", query="conclusions"), say("Lamps"))
    Chat.own(client, publish(owner, knowledge=[unrelated.pk])).ask("Summarise this")
    assert "Nothing relevant to those words" in tool_results(model)[0]
    assert "20 euros" in tool_results(model)[0]
