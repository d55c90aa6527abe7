import pytest
from django.test import Client

from builder.accounts.models import User
from builder.gpts.models import Link
from tests.support.factories import Chat, document, function, publish, tool_results, work
from tests.support.servers import Reply, call, calls, delta, say, stream


@pytest.fixture
def link(owner, api):
    notes = document(owner, "notes.txt", "The lamp margin is PRIVATE-PASSAGE.")
    functions = [function(api), function(api, "refund", "POST")]
    spec = {"instructions": "PRIVATE-RULE", "knowledge": [notes.pk], "functions": functions}
    return publish(owner, **spec).links.create()


def test_a_visitor_gets_answers_but_nothing_private(link, owner, model, api):
    publish(owner, knowledge=[document(owner, "other.txt", "Another lamp margin").pk])
    api.routes["/orders/1"] = Reply(b"PRIVATE-REPLY")
    model.will(
        calls(("search_knowledge", {"query": "lamp margin"}), ("order", {"id": "1"})),
        stream(delta(reasoning_content="PRIVATE-THOUGHT"), delta(content="Public")),
        Reply({"error": {"message": "PRIVATE-ERROR"}}, 400),
    )
    chat = Chat.visit(link)
    chat.ask()
    assert "PRIVATE-PASSAGE" in tool_results(model)[0]
    assert "Another" not in tool_results(model)[0]
    chat.ask()
    assert "Public" in chat.page
    assert "notes.txt" not in chat.page
    assert "not be finished" in chat.page
    assert "PRIVATE" not in chat.page
    assert "scripted" not in chat.page


@pytest.mark.parametrize("who", ["visitor", "owner", "user", "nobody"])
def test_another_persons_things_are_not_found(who, link, client, model):
    model.will(call("refund", id="1"))
    chat = Chat.visit(link)
    run = chat.ask("My own words")
    other = {"visitor": Chat.visit(link).client, "owner": client}.get(who, Client())
    if who == "user":
        other.force_login(User.objects.create_user("other"))
    page = f"/c/{chat.conversation}"
    for url in (page, f"{page}/older", f"/runs/{run.pk}/stream"):
        assert other.get(url).status_code == 404
    buttons = [f"/runs/{run.pk}/stop", f"/runs/{run.pk}/retry", *chat.cards()]
    for url in (f"{page}/rename", f"{page}/delete", *buttons):
        assert other.post(url, {"title": "x", "answer": "allow"}).status_code == 404
    assert "My own words" not in other.get(link.path).text
    intrusion = other.post(link.path, {"text": "Hi", "conversation": chat.conversation})
    assert intrusion.status_code == 404
    assert chat.run.status == "waiting"


def test_the_daily_budget_stops_model_calls_and_deleting_gives_none_back(link, model):
    Link.objects.update(daily_tokens=100)
    model.will(say("Hi"))
    chat = Chat.visit(link)
    run = chat.ask()
    assert link.spent_today == 120
    assert chat.client.post(f"/runs/{run.pk}/retry").status_code == 429
    chat.client.post(f"/c/{chat.conversation}/delete")
    refused = Chat.visit(link).post()
    assert refused.status_code == 429
    assert "limit for today" in refused.text
    assert len(model.asked) == 1


def test_the_budget_also_stops_a_run_between_steps(link, model):
    Link.objects.update(daily_tokens=100)
    model.will(call("order", id="1"), say("Never asked"))
    chat = Chat.visit(link)
    assert chat.ask().status == "limited"
    assert "limit for today" in chat.page
    assert len(model.asked) == 1


def test_tokens_are_estimated_when_the_server_reports_none(link, model):
    model.will(stream(delta(content="字" * 300)))
    usage = Chat.visit(link).ask().steps.get().response.usage
    assert usage.estimated
    assert usage.completion == 300
    assert usage.prompt > 50
    assert link.spent_today == usage.total


def test_a_refused_model_call_costs_nothing(link, model):
    model.will(Reply({}, 401))
    Chat.visit(link).ask()
    assert link.spent_today == 0


def test_the_rate_is_per_visitor_and_new_cookies_do_not_escape_it(link, model):
    Link.objects.update(messages_per_minute=1, runs_at_once=99)
    chat = Chat.visit(link)
    chat.ask()
    assert "very quickly" in chat.post().text
    assert [Chat.visit(link).post().status_code for _ in range(10)] == [200] * 9 + [429]
    assert Chat.visit(link, address="127.0.0.2").post().status_code == 200


def test_runs_at_once_are_capped_and_a_waiting_run_takes_no_place(link, model):
    Link.objects.update(runs_at_once=1)
    model.will(call("refund", id="1"), say("Hi"), say("Refunded"))
    waiting, second = Chat.visit(link), Chat.visit(link)
    waiting.ask()
    second.post()
    assert "busy" in Chat.visit(link).post().text
    assert waiting.answer("allow").status_code == 429
    waiting.answer("allow")
    assert waiting.run.answer.text == "Refunded"


def test_revoking_ends_everything_at_once(link, client, model):
    chat = Chat.visit(link)
    chat.post()
    client.post(f"/gpts/{link.gpt_id}/links/{link.pk}/revoke")
    work()
    assert not model.asked
    assert chat.client.get(f"/c/{chat.conversation}").status_code == 404
    assert chat.post().status_code == 404


def test_the_owner_edits_the_limits(link, client):
    url = f"/gpts/{link.gpt_id}/links/{link.pk}/limits"
    limits = {"daily_tokens": 5, "messages_per_minute": 6, "runs_at_once": 7}
    assert "0 or more" in client.post(url, limits | {"daily_tokens": -1}).text
    client.post(url, limits)
    assert Link.objects.values(*limits).get() == limits


def test_someone_signed_out_is_told_to_sign_in_for_their_conversation(client, owner):
    assert "sign in and open it again" not in client.get("/c/thread_1").text
    client.logout()
    assert "sign in and open it again" in client.get("/c/thread_1").text
