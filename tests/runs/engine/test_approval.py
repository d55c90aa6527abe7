import pytest

from tests.support.factories import Chat, function, publish, statuses, tool_results
from tests.support.servers import HANG_UP, call, calls, say


@pytest.fixture
def chat(client, owner, api):
    functions = [function(api), function(api, "refund", "POST", "/refund/{id}")]
    return Chat.own(client, publish(owner, functions=functions))


def test_a_post_waits_and_is_made_once_however_often_it_is_allowed(chat, model, api):
    model.will(call("refund", id="7"), say("Refunded"))
    run = chat.ask()
    assert run.status == "waiting"
    assert run.due_at is None
    assert api.requests == []
    [card] = chat.cards()
    for choice in ("allow", "allow", "deny"):
        chat.answer(choice, card)
    assert chat.run.answer.text == "Refunded"
    assert [request.path for request in api.requests] == ["/refund/7"]
    assert len(model.asked) == 2


def test_a_denied_call_is_not_made_and_the_model_is_told(chat, model, api):
    model.will(call("refund", id="7"), say("All right"))
    chat.ask()
    chat.answer("deny")
    assert "did not allow" in tool_results(model)[0]
    assert not api.requests


def test_reads_settle_first_and_then_all_waits_show(chat, model, api):
    wanted = ("refund", {"id": "1"}), ("order", {"id": "2"}), ("refund", {"id": "3"})
    model.will(calls(*wanted), say("Done"))
    assert statuses(chat.ask()) == ["waiting", "done", "waiting"]
    first, second = chat.cards()
    chat.answer("deny", first)
    assert chat.run.status == "waiting"
    chat.answer("allow", second)
    assert [request.path for request in api.requests] == ["/orders/2", "/refund/3"]


def test_a_post_with_no_reply_is_sent_again_only_on_a_new_answer(chat, model, api):
    api.routes["/refund/7"] = HANG_UP
    model.will(call("refund", id="7"), say("Please check"))
    chat.ask()
    [first] = chat.cards()
    chat.answer("allow", first)
    chat.answer("allow", first)
    assert statuses(chat.run) == ["unknown"]
    assert len(api.requests) == 1
    assert "could do it twice" in chat.page
    chat.answer("allow")
    chat.answer("deny")
    assert len(api.requests) == 2
    assert "not known whether" in tool_results(model)[0]


def test_a_get_with_no_reply_is_only_an_observation(chat, model, api):
    api.routes["/orders/7"] = HANG_UP
    model.will(call("order", id="7"), say("It is down"))
    assert chat.ask().status == "done"
    assert "request failed" in tool_results(model)[0]


def test_a_new_message_cancels_the_waiting_call(chat, model, api):
    model.will(call("refund", id="7"), say("Fine"))
    waiting = chat.ask()
    [card] = chat.cards()
    chat.ask("Never mind")
    chat.answer("allow", card)
    assert statuses(waiting) == ["cancelled"]
    assert not api.requests
    assert tool_results(model) == ["Cancelled: this call was not made."]


def test_confirm_overrides_the_method(client, owner, model, api):
    functions = [function(api, confirm=True), function(api, "log", "POST", confirm=False)]
    model.will(calls(("order", {"id": "1"}), ("log", {"id": "2"})))
    run = Chat.own(client, publish(owner, functions=functions)).ask()
    assert statuses(run) == ["waiting", "done"]


def test_always_allow_is_for_one_person_and_one_function(client, owner, model, api):
    functions = [function(api, "refund", "POST"), function(api, "wipe", "POST", confirm=True)]
    link = publish(owner, functions=functions).links.create()
    first, second = Chat.visit(link), Chat.visit(link)
    model.will(call("refund", id="1"), call("refund", id="2"), call("wipe", id="3"))
    first.ask()
    first.answer("always")
    assert statuses(first.run) == ["done", "done", "waiting"]
    assert "Always allow" not in first.page
    model.will(call("wipe", id="4"), call("refund", id="5"), call("refund", id="6"))
    first.answer("always")
    assert statuses(first.run)[-1] == "waiting"
    assert statuses(second.ask()) == ["waiting"]
    assert "refund" in first.client.get(f"{link.path}/you").text
    first.client.post(f"{link.path}/you", {"permits": "all"})
    assert statuses(first.ask()) == ["waiting"]
    assert len(api.requests) == 3
