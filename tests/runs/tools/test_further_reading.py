"""read_more and view_page."""

import base64
import json
import re
from io import BytesIO

import pytest
from PIL import Image

from builder.accounts import vault
from builder.knowledge.models import Document
from builder.providers.models import Connection, Model
from runs.engine.models import Attachment, Source, SourcePicture
from tests.support import anthropic_server, sample_files
from tests.support.factories import Chat, document, offered_tools, publish, statuses, tool_results
from tests.support.hits import hit, long_pages, paragraphs, will_find
from tests.support.servers import call, say
from tests.support.vendors import ResponsesServer

SEARCH = call("search_knowledge", query="return")
JPEG = re.compile(r"data:image/jpeg;base64,([\w+/=]+)")


@pytest.fixture
def manual(owner, monkeypatch):
    """Forty sections of one paragraph. A search finds the twentieth."""
    text = "\n\n".join(f"# Part {number}\n\n{paragraphs([number])}" for number in range(40))
    file = document(owner, "manual.md", text)
    will_find(monkeypatch, [hit(file, "P20start")])
    return file


@pytest.fixture
def chat(client, owner, manual):
    return Chat.own(client, publish(owner, knowledge=[manual.pk]))


def more(source, direction="after"):
    return call("read_more", source=source, direction=direction)


def read(model):
    """The numbers of the paragraphs in the newest result."""
    return [int(number) for number in re.findall(r"P(\d+)start", tool_results(model)[-1])]


@pytest.mark.parametrize("source", [1, "1", "[1]", "source 1", "【1】"])
def test_the_text_after_a_source_is_read(chat, model, source):
    model.will(SEARCH, more(source), say("Yes [2]"))
    run = chat.ask()
    assert read(model) == [21, 22, 23, 24, 25]
    assert run.cited.get().heading == "Part 21"
    assert "after source 1" in chat.page


def test_reading_goes_back_and_on_in_a_later_answer(chat, model):
    model.will(SEARCH, more(1, "before"), say("Yes"))
    chat.ask()
    assert read(model) == [15, 16, 17, 18, 19]
    model.will(more(2, "before"), say("Yes"))
    chat.ask()
    assert read(model) == [10, 11, 12, 13, 14]


def test_the_same_call_again_refers_to_what_it_gave(chat, model):
    model.will(SEARCH, more(1), more(1), say("Yes"))
    chat.ask()
    assert read(model) == []
    assert "Already given above, in [2]" in tool_results(model)[-1]


@pytest.mark.parametrize(
    ("number", "direction", "said", "paragraphs_read"),
    [
        (39, "after", "at the end of the file", []),
        (0, "before", "at the start of the file", []),
        (38, "after", "reaches the end", [39]),
        (1, "before", "reaches the start", [0]),
    ],
)
def test_the_ends_of_a_file_are_named(
    chat, owner, model, manual, monkeypatch, number, direction, said, paragraphs_read
):
    document(owner, "next.txt", paragraphs([77]))
    will_find(monkeypatch, [hit(manual, f"P{number}start")])
    model.will(SEARCH, more(1, direction), say("Yes"))
    assert statuses(chat.ask()) == ["done", "done"]
    assert said in tool_results(model)[-1]
    assert read(model) == paragraphs_read


def test_a_gap_in_a_source_is_read(client, owner, model, monkeypatch):
    file = document(owner, "a.pdf", long_pages(5, per_page=4))
    hits = [hit(file, f"P{number}start") for number in (0, 4, 8)]
    will_find(monkeypatch, [*hits, hit(file, "P12start", "P15start")])
    model.will(SEARCH, more(4), say("Yes"))
    Chat.own(client, publish(owner, knowledge=[file.pk])).ask()
    assert read(model) == [13, 14, 16, 17]
    assert "Already given above, in [4]" in tool_results(model)[-1]


def test_reading_goes_on_from_a_page_of_read_file(client, owner, model):
    file = document(owner, "a.pdf", long_pages(3, per_page=2))
    model.will(call("read_file", name="a.pdf", first_page=2, last_page=2), more(1), say("Yes"))
    Chat.own(client, publish(owner, knowledge=[file.pk])).ask()
    assert read(model) == [4, 5]
    assert "[2] a.pdf, page 3" in tool_results(model)[-1]


@pytest.mark.parametrize("passage", ["kept", None])
def test_a_source_from_before_an_upgrade_is_read_on_from(chat, model, passage):
    model.will(SEARCH, say("Yes"), more(1), say("Yes"))
    chat.ask()
    Source.objects.update(passages=[], **{} if passage else {"passage": None})
    chat.ask()
    assert read(model)[0] == 21


def test_a_visitor_reads_on_and_opens_only_what_is_cited(owner, model, manual):
    chat = Chat.visit(publish(owner, knowledge=[manual.pk]).links.create())
    model.will(SEARCH, more(1), say("Yes [3]"))
    chat.ask()
    assert offered_tools(model) == ["search_knowledge", "read_more"]
    opened = [
        source.number
        for source in Source.objects.all()
        if chat.client.get(f"/sources/{source.pk}").status_code == 200
    ]
    assert opened == [3]
    assert "P21start" not in chat.page


@pytest.mark.parametrize("source", [1, 0, -1, 10**30, "one", "manual.md"])
def test_only_a_source_of_this_conversation_is_read_on_from(client, chat, model, source):
    model.will(SEARCH, say("Yes"), more(source), say("No"))
    chat.ask()
    assert statuses(Chat(client, chat.path).ask()) == ["failed"]
    assert "No source" in tool_results(model)[-1]


def test_a_file_that_the_gpt_no_longer_has_is_not_read(owner, model, manual):
    gpt = publish(owner, knowledge=[manual.pk])
    chat = Chat.visit(gpt.links.create())
    model.will(SEARCH, say("Yes"), more(1), say("No"))
    chat.ask()
    gpt.draft["knowledge"] = [document(owner, "new.txt", "New").pk]
    gpt.save()
    gpt.publish()
    assert statuses(chat.ask()) == ["failed"]
    assert read(model) == []


@pytest.fixture
def handbook(owner):
    return document(owner, "handbook.pdf", sample_files.pdf(sample_files.POLICY))


LOOK = call("view_page", source=1)


@pytest.mark.parametrize("sees", [True, False])
@pytest.mark.parametrize("has_pdf", [True, False])
def test_looking_is_offered_where_it_can_be_done(client, owner, model, handbook, sees, has_pdf):
    Model.objects.update(sees=sees)
    file = handbook if has_pdf else document(owner, "a.txt", "Lamps")
    model.will(say("Hi"))
    Chat.own(client, publish(owner, knowledge=[file.pk])).ask()
    assert ("view_page" in offered_tools(model)) == (sees and has_pdf)


@pytest.mark.processes
def test_the_model_sees_a_page_that_a_visitor_cannot_open(owner, model, handbook):
    chat = Chat.visit(publish(owner, knowledge=[handbook.pk]).links.create())
    model.will(SEARCH, LOOK, say("45 days [1]"))
    chat.ask()
    [sent] = JPEG.findall(json.dumps(model.asked[-1]))
    picture = Image.open(BytesIO(base64.b64decode(sent)))
    assert (picture.format, picture.height) == ("JPEG", 1568)
    assert picture.convert("L").getextrema()[0] < 100
    assert "Look at a page" in chat.page
    assert "base64" not in chat.page
    assert not Attachment.objects.exists()
    for source in Source.objects.all():
        assert chat.client.get(f"/sources/{source.pk}/page").status_code == 404


@pytest.mark.processes
def test_a_picture_stays_in_the_prompt_until_its_file_is_deleted(client, owner, model, handbook):
    other = document(owner, "a.txt", "Shades")
    chat = Chat.own(client, publish(owner, knowledge=[handbook.pk, other.pk]))
    model.will(SEARCH, LOOK, say("45 days"), say("Yes"), say("No"))
    chat.ask()
    chat.ask()
    earlier = model.asked[-2]["messages"]
    assert model.asked[-1]["messages"][: len(earlier)] == earlier
    Document.objects.filter(pk=handbook.pk).discard()
    assert not SourcePicture.objects.exists()
    chat.ask()
    assert not JPEG.search(json.dumps(model.asked[-1]))


def test_a_source_with_no_page_cannot_be_looked_at(client, owner, model, handbook, manual):
    model.will(SEARCH, LOOK, say("No"))
    run = Chat.own(client, publish(owner, knowledge=[handbook.pk, manual.pk])).ask()
    assert statuses(run) == ["done", "failed"]
    assert "Only a page of a PDF" in tool_results(model)[-1]


@pytest.mark.processes
def test_the_responses_api_is_sent_the_page(client, owner, handbook):
    with ResponsesServer() as server:
        Connection.objects.create(base_url=server.base_url, api="responses").add_model("gpt")
        server.will(
            server.reply("a", call=("search_knowledge", {"query": "return"})),
            server.reply("b", call=("view_page", {"source": 1})),
            server.reply("c", "45 days"),
        )
        assert Chat.own(client, publish(owner, knowledge=[handbook.pk])).ask().status == "done"
        assert JPEG.match(server.requests[-1].json["input"][-1]["output"][-1]["image_url"])


@pytest.mark.processes
def test_anthropics_api_is_sent_the_page(client, owner, handbook):
    reply, tool_use = anthropic_server.reply, anthropic_server.tool_use
    with anthropic_server.AnthropicServer() as server:
        Connection.objects.create(
            base_url=server.base_url, api="anthropic", sealed_key=vault.seal("sk-ant")
        ).add_model("claude")
        server.will(
            reply(anthropic_server.thinking("Hm"), tool_use("search_knowledge", query="return")),
            reply(anthropic_server.thinking("So"), tool_use("view_page", source=1)),
            reply(anthropic_server.text("45 days")),
        )
        assert Chat.own(client, publish(owner, knowledge=[handbook.pk])).ask().status == "done"
        result = server.requests[-1].json["messages"][-1]["content"][0]
        assert [part["source"]["media_type"] for part in result["content"] if "source" in part] == [
            "image/jpeg"
        ]
