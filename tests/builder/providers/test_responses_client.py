import pytest
from openai.types.responses import ResponseInputItemParam
from pydantic import TypeAdapter

from builder.providers.models import Connection
from tests.support.factories import Chat, function, publish
from tests.support.servers import Reply, say, stream

THOUGHT = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
CALL = {
    "type": "function_call",
    "id": "fc_1",
    "call_id": "c1",
    "name": "order",
    "arguments": '{"id": "7"}',
}


def message(text, **more):
    return {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": text}],
        **more,
    }


def response(*output, **more):
    return {
        "object": "response",
        "output": output,
        "usage": {"input_tokens": 9, "output_tokens": 4},
        **more,
    }


def events(*items, end="completed", **more):
    sent = [{"type": "response.created", "response": {"error": None}}]
    for item in items:
        sent += [
            {"type": "response.output_text.delta", "delta": c["text"]}
            for c in item.get("content", [])
        ]
        sent.append({"type": "response.output_item.done", "item": item})
    return stream(
        *sent, {"type": f"response.{end}", "response": response(*items, **more)}, done=False
    )


@pytest.fixture
def chat(client, owner, model, api):
    Connection.objects.update(api="responses")
    model.routes["/v1/responses"] = model.next_reply
    return Chat.own(client, publish(owner, functions=[function(api)]))


def test_a_tool_loop_sends_reasoning_back_and_stores_nothing(chat, model):
    model.will(
        events(THOUGHT, message("Looking.", phase="commentary"), CALL), events(message("Shipped"))
    )
    run = chat.ask()
    assert run.answer.text == "Shipped"
    assert run.steps.last().prompt_tokens == 9
    sent = model.requests[-1].json
    assert sent["store"] is False
    assert sent["tools"][0]["strict"] is False
    assert sent["input"][2:] == [
        THOUGHT,
        {"type": "message", "role": "assistant", "content": "Looking.", "phase": "commentary"},
        {name: value for name, value in CALL.items() if name != "id"},
        {"type": "function_call_output", "call_id": "c1", "output": '{"ok": true}'},
    ]
    TypeAdapter(list[ResponseInputItemParam]).validate_python(sent["input"])
    Connection.objects.update(api="chat")
    model.will(say("Yes"))
    assert chat.ask().status == "done"
    assert "sealed" not in str(model.asked)


@pytest.mark.parametrize(
    "fault",
    [
        events(message("Who"), end="failed", error={"message": "overloaded"}),
        stream({"type": "response.output_text.delta", "delta": "Who"}, done=False),
        stream({"type": "error", "message": "overloaded"}, done=False),
        Reply({"error": {"message": "Not supported with this model.", "param": "include"}}, 400),
    ],
)
def test_a_fault_is_retried_and_a_whole_reply_will_do(chat, model, fault):
    model.will(fault, Reply(response(message("Whole"))))
    assert chat.ask().answer.text == "Whole"


def test_an_incomplete_response_is_marked(chat, model):
    model.will(
        events(
            message("Once"), end="incomplete", incomplete_details={"reason": "max_output_tokens"}
        )
    )
    assert "length limit" in chat.ask().error


def test_a_model_that_needs_responses_says_so(client, owner, model):
    model.will(Reply({"error": {"message": "This model is only supported in v1/responses."}}, 404))
    assert "needs the Responses API" in Chat.own(client, publish(owner)).ask().error
