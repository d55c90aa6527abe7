import threading

import pytest

from builder.providers.models import Model
from builder.providers.types import estimate_tokens
from tests.support import sample_files
from tests.support.factories import (
    Chat,
    document,
    function,
    offered_tools,
    publish,
    statuses,
    tool_results,
    work,
)
from tests.support.servers import Reply, call, calls, delta, fragment, say, stream


def test_a_plain_answer_takes_one_call_with_no_tools_and_no_parameters(client, owner, model):
    model.will(say("Hi ", "there"))
    run = Chat.own(client, publish(owner, instructions="Be brief.")).ask("Hello,\n  world")
    assert run.status == "done"
    assert run.answer.text == "Hi there"
    assert run.conversation.title == "Hello, world"
    [request] = model.asked
    assert set(request) == {"model", "messages", "stream", "stream_options"}
    assert request["messages"][0]["content"].startswith("Be brief.")


def test_only_the_builders_tools_are_offered(client, owner, model, api):
    notes = document(owner, "notes.txt", "Lamps")
    model.will(say("Hi"))
    Chat.own(client, publish(owner, knowledge=[notes.pk], functions=[function(api)])).ask()
    for_files = ["search_knowledge", "read_more", "list_files", "read_file"]
    assert offered_tools(model) == [*for_files, "order"]


def test_sources_are_shown_though_the_model_cites_none(client, owner, model):
    handbook = document(owner, "handbook.pdf", sample_files.pdf(sample_files.POLICY))
    model.will(call("search_knowledge", query="returning"), say("45 days."))
    chat = Chat.own(client, publish(owner, knowledge=[handbook.pk]))
    chat.ask()
    assert "handbook.pdf, page 2" in tool_results(model)[0]
    assert "p. 2" in chat.page
    assert "p. 1" not in chat.page


def test_at_the_step_limit_the_model_must_answer(client, owner, model, api):
    model.will(call("order", id="1"), call("order", id="2"), say("Both are on their way."))
    gpt = publish(owner, functions=[function(api)], architecture={"max_steps": 2})
    assert Chat.own(client, gpt).ask().answer.text == "Both are on their way."
    assert ["tools" in request for request in model.asked] == [True, True, False]


def test_a_call_past_the_step_limit_is_not_made(client, owner, model, api):
    model.will(call("order", id="1"), call("order", id="2"))
    gpt = publish(owner, functions=[function(api)], architecture={"max_steps": 1})
    assert "no answer" in Chat.own(client, gpt).ask().error
    assert len(api.requests) == 1


def test_calls_made_together_run_together(client, owner, model, api):
    both = threading.Barrier(2, timeout=20)
    for number in "12":
        api.routes[f"/orders/{number}"] = lambda r: (both.wait(), Reply(r.path.encode()))[1]
    model.will(calls(("order", {"id": "1"}), ("order", {"id": "2"})), say("Done"))
    Chat.own(client, publish(owner, functions=[function(api)])).ask()
    assert tool_results(model) == ["/orders/1", "/orders/2"]


@pytest.mark.parametrize(
    ("name", "arguments", "complaint"),
    [
        ("ordr", "{}", "The nearest are: order"),
        ("order", '{"id": ', "one JSON object"),
        ("order", "[1]", "one JSON object"),
        ("order", '{"id": NaN}', "one JSON object"),
        ("order", "", "'id' is a required property"),
        ("order", '{"id": 7}', "id: 7 is not of type 'string'"),
        ("order", '{"id": "7", "admin": true}', "'admin' was unexpected"),
    ],
)
def test_a_mistake_goes_back_to_the_model(client, owner, model, api, name, arguments, complaint):
    model.will(stream(fragment(name, arguments, id="a")), say("Sorry"))
    run = Chat.own(client, publish(owner, functions=[function(api)])).ask()
    assert complaint in tool_results(model)[0]
    assert run.status == "done"
    assert not api.requests


def test_a_chinese_function_name_is_made_valid_and_mapped_back(client, owner, model, api):
    functions = [function(api, "查订单"), function(api, "查库存", path="/stock")]
    model.will(call("function_2"), say("好"))
    chat = Chat.own(client, publish(owner, functions=functions))
    chat.ask()
    assert model.asked[0]["tools"][1]["function"]["description"].startswith("查库存")
    assert api.requests[0].path == "/stock"
    assert "查库存" in chat.page


def test_later_messages_see_earlier_calls_and_reasoning(client, owner, model, api):
    signed = fragment("order", '{"id": "1"}', id="a", extra_content={"signature": "s"})
    model.will(stream(delta(reasoning_content="Hm"), signed), say("Shipped"), say("Yes"))
    chat = Chat.own(client, publish(owner, functions=[function(api)]))
    chat.ask("Where?")
    chat.ask("Sure?")
    _, *messages = model.asked[-1]["messages"]
    assert [m["role"] for m in messages] == ["user", "assistant", "tool", "assistant", "user"]
    assert messages[1]["reasoning_content"] == "Hm"
    assert messages[1]["tool_calls"][0]["extra_content"] == {"signature": "s"}


@pytest.mark.parametrize("summary", [say("They asked about 0."), Reply({}, 400)])
@pytest.mark.heavy
def test_a_full_context_is_summarised_or_else_cut(client, owner, model, api, summary):
    def reply(request):
        system, *_, last = request.json["messages"]
        if system["content"].startswith("Summarise"):
            return summary
        return call("order", id="1") if last["role"] == "user" else say("Shipped")

    Model.objects.update(context_size=6000)
    api.routes["/orders/1"] = Reply(b"long " * 5000)
    model.routes["/v1/chat/completions"] = reply
    chat = Chat.own(client, publish(owner, functions=[function(api)]))
    for number in range(20):
        assert chat.ask(f"Question {number}").answer.text == "Shipped"
    for request in model.asked:
        messages = request["messages"]
        assert estimate_tokens(messages) <= 4500
        assert messages[1]["role"] == "user"
        assert sum("tool_calls" in m for m in messages) == sum(
            "tool_call_id" in m for m in messages
        )
    last = str(model.asked[-1])
    assert "cut to fit" in tool_results(model)[-1]
    assert "Question 0" not in last
    assert "Question 18" in last
    assert ("They asked about 0." in last) == (summary.status == 200)
    if summary.status == 200:
        given = [r["messages"][1]["content"] for r in model.asked if "tools" not in r]
        assert "Question 0" in given[0]
        assert "They asked" in given[1]
        assert len(given) < 6


def test_the_same_failing_call_three_times_ends_the_loop(client, owner, model, api):
    api.routes["/orders/1"] = api.routes["/orders/2"] = Reply(b"Down", 503)
    model.will(*(call("order", id=number) for number in "1211"), say("It is down."))
    assert Chat.own(client, publish(owner, functions=[function(api)])).ask().status == "done"
    assert ["tools" in request for request in model.asked] == [True] * 4 + [False]


def test_with_too_many_tools_the_model_searches_for_them(client, owner, model, api):
    functions = [function(api, f"report{n}", description="A report.") for n in range(140)]
    functions.append(function(api, "cancelOrder", description="取消订单"))
    model.will(
        call("find_tools", query="cancel an order"), call("cancelOrder", id="7"), say("Done")
    )
    chat = Chat.own(client, publish(owner, functions=functions))
    chat.ask()
    assert len(model.asked[0]["tools"]) == 1
    assert api.requests[0].path == "/orders/7"
    model.will(say("Yes"))
    chat.ask()
    assert offered_tools(model) == ["find_tools", "cancelOrder"]


def test_an_array_is_offered_with_items(client, owner, model, api):
    model.will(say("Hi"))
    listing = function(api, parameters={"properties": {"tags": {"type": "array"}}})
    Chat.own(client, publish(owner, functions=[listing | {"name": "x" * 90}])).ask()
    [tool] = model.asked[0]["tools"]
    assert tool["function"]["parameters"]["properties"]["tags"]["items"] == {}
    assert tool["function"]["name"] == "x" * 64


def test_a_message_too_long_for_the_model_is_not_sent(client, owner, model):
    Model.objects.update(context_size=1024)
    assert "too long for the model" in Chat.own(client, publish(owner)).ask("字" * 2000).error
    assert not model.asked


def test_an_answer_cut_at_the_length_limit_is_kept_and_marked(client, owner, model):
    model.will(stream(delta(content="Once upon"), delta("length")))
    chat = Chat.own(client, publish(owner))
    assert chat.ask().answer.text == "Once upon"
    assert "length limit" in chat.page


def test_retry_adds_a_sibling_that_does_not_see_the_first_answer(client, owner, model):
    model.will(say("First"), say("Second"))
    chat = Chat.own(client, publish(owner))
    first = chat.ask()
    client.post(f"/runs/{first.pk}/retry")
    work()
    assert "Second" in chat.page
    assert "First" not in chat.page
    assert model.asked[0] == model.asked[1]
    assert client.post(f"/runs/{first.pk}/retry").status_code == 409


def test_chats_use_the_published_version_and_the_preview_the_draft(client, owner, model):
    gpt = publish(owner, instructions="Old")
    with gpt.editing() as spec:
        spec.instructions = "New"
    model.will(say("a"), say("b"))
    assert Chat.own(client, gpt).ask().version == gpt.published
    assert Chat(client, f"/g/{gpt.pk}/preview").ask().version is None
    assert [request["messages"][0]["content"][:3] for request in model.asked] == ["Old", "New"]


def test_a_model_that_is_not_set_up_is_named(client, owner, model):
    run = Chat.own(client, publish(owner, model="elsewhere")).ask()
    assert "“elsewhere” is not set up" in run.error
    assert not statuses(run, "model")
