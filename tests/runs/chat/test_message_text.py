"""What a person types is taken whole or refused, and never cut."""

import pytest

from builder.gpts.models import GPT
from runs.engine.models import Conversation, Run
from tests.support.factories import Chat, publish, tool_results, work
from tests.support.servers import call, say


@pytest.mark.parametrize("by_link", [False, True])
def test_a_long_reply_to_a_waiting_step_is_refused_and_the_step_still_waits(
    client, owner, model, by_link
):
    gpt = publish(owner, functions=[{"kind": "client", "name": "colour"}])
    chat = Chat.visit(gpt.links.create()) if by_link else Chat.own(client, gpt)
    model.will(call("colour"), say("Thanks"))
    chat.ask()
    [card] = chat.cards()
    refusal = chat.client.post(card, {"text": "a" * 32_001})
    assert refusal.status_code == 400
    assert "32,000 characters" in refusal.text
    assert chat.run.status == Run.Status.WAITING
    chat.client.post(card, {"text": "line\r\n" * 6399 + "end.."})
    work()
    assert tool_results(model) == ["line\n" * 6399 + "end.."]


def test_a_reply_in_chinese_is_refused_where_the_model_would_get_only_part(client, owner, model):
    chat = Chat.own(client, publish(owner, functions=[{"kind": "client", "name": "colour"}]))
    model.will(call("colour"), say("Thanks"))
    chat.ask()
    [card] = chat.cards()
    assert "20,000 characters" in client.post(card, {"text": "蓝" * 25_000}).text
    client.post(card, {"text": "蓝" * 20_000})
    work()
    assert tool_results(model) == ["蓝" * 20_000]


def test_a_long_description_comes_back_whole_and_builds_nothing(client, owner):
    text = "<b>" + "a" * 200_000
    page = client.post("/describe", {"text": text}).text
    assert "200,000 characters" in page
    assert f"&lt;b&gt;{text[3:]}</textarea>" in page
    assert not GPT.objects.exists()


def test_a_long_title_is_refused(client, owner, model):
    chat = Chat.own(client, publish(owner))
    chat.post("Hello")
    refusal = client.post(f"/c/{chat.conversation}/rename", {"title": "a" * 201})
    assert "200 characters" in refusal.text
    assert Conversation.objects.get().title == "Hello"


def test_a_long_curl_command_is_refused(client, owner):
    data = {"action": "curl", "curl": "curl https://example.com -d " + "a" * 100_000}
    assert "100,000" in client.post(f"/gpts/{publish(owner).pk}/functions/new", data).text


def test_no_field_has_the_browser_cut_what_is_pasted(client, owner, model):
    gpt = publish(owner)
    Chat.own(client, gpt).post()
    for path in ("edit", "functions/new?kind=http", "checks/new", "files/paste"):
        page = client.get(f"/gpts/{gpt.pk}/{path}").text
        assert "<textarea" in page
        assert "maxlength" not in page
    assert "at most 100 characters" in client.post("/settings/keys", {"name": "a" * 101}).text
