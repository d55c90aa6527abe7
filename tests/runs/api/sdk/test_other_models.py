"""What a client gets when the model is out of service, cannot call tools, or is Anthropic's."""

import openai
import pytest

from tests.support.anthropic_server import AnthropicServer, reply, text, thinking, tool_use
from tests.support.api_client import CITY, HELLO
from tests.support.servers import Reply, delta, say, stream

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": CITY}}]
MODELS = "from builder.providers.models import Connection, Model; "


@pytest.fixture(scope="module")
def _with_fallback(site):
    add = "Model.objects.set_fallback(Connection.objects.get().add_model('spare'))"
    site.result_of("shell", "-c", MODELS + add)
    yield
    site.result_of("shell", "-c", MODELS + "Model.objects.fallback().delete()")


@pytest.fixture
def fail_with(model, _with_fallback):
    """A function that sets the GPT's own model's reply. The fallback says "Hi"."""

    def set_reply(fault):
        def answer(request):
            return say("Hi") if request.json["model"] == "spare" else fault

        model.routes["/v1/chat/completions"] = answer

    return set_reply


def test_each_api_says_that_the_fallback_answered(ai, gpt, fail_with):
    fail_with(Reply({}, 402))
    completion = ai.chat.completions.create(model=gpt, **HELLO)
    assert completion.choices[0].message.content == "Hi"
    chunks = list(ai.chat.completions.create(model=gpt, stream=True, **HELLO))
    assert "".join(chunk.choices[0].delta.content or "" for chunk in chunks) == "Hi"
    with ai.responses.stream(model=gpt, input="Hello") as events:
        response = events.get_final_response()
    assert (len(response.output), response.output_text) == (1, "Hi")
    with ai.beta.threads.create_and_run_stream(assistant_id=gpt, thread=HELLO) as events:
        [message], run = events.get_final_messages(), events.get_final_run()
    assert message.content[0].text.value == "Hi"
    for answer in (completion, chunks[-1], response, run):
        assert answer.model_extra["fallback"] == {"model": "spare"}
    fail_with(say("Back"))
    assert "fallback" not in ai.chat.completions.create(model=gpt, **HELLO).model_extra


def test_text_that_was_streamed_is_not_followed_by_the_fallbacks(ai, gpt, model, fail_with):
    fail_with(stream(delta(content="Half"), done=False))
    with pytest.raises(openai.APIError, match="cut off"):
        list(ai.chat.completions.create(model=gpt, stream=True, **HELLO))
    assert [body["model"] for body in model.asked] == ["scripted"]
    assert ai.chat.completions.create(model=gpt, **HELLO).choices[0].message.content == "Hi"


def test_a_model_that_cannot_call_tools_answers_without_those_on_offer(ai, gpt, model):
    refusal = Reply({"error": {"message": "gemma3 does not support tools"}}, 400)
    model.routes["/v1/chat/completions"] = lambda request: (
        refusal if "tools" in request.json else say("Hi")
    )
    completion = ai.chat.completions.create(model=gpt, tools=TOOLS, **HELLO)
    assert completion.choices[0].message.content == "Hi"
    with pytest.raises(openai.InternalServerError, match="cannot use actions"):
        ai.chat.completions.create(model=gpt, tools=TOOLS, tool_choice="required", **HELLO)


def test_anthropics_thinking_outlasts_a_stateless_clients_call(app):
    with AnthropicServer() as claude:
        claude.be_old()
        app.use(claude).env["GPTSMITH_MODEL_API"] = "anthropic"
        app.serve().share(tuning={"reasoning_effort": "low"})
        ai = openai.OpenAI(base_url=f"{app.url}/v1", api_key=app.result_of("apikey", "builder"))
        claude.will(reply(thinking("Hm"), tool_use("weather", city="A")), reply(text("Sunny")))
        tools = [{"type": "function", **TOOLS[0]["function"]}]
        common = {"model": ai.models.list().data[0].id, "tools": tools, "store": False}
        [call] = ai.responses.create(input=HELLO["messages"], **common).output
        result = {"type": "function_call_output", "call_id": call.call_id, "output": "25"}
        history = [*HELLO["messages"], call, result]
        assert ai.responses.create(input=history, **common).output_text == "Sunny"
    assert claude.taken[-1]["thinking"]["type"] == "enabled"
    assert claude.taken[-1]["messages"][1]["content"][0]["thinking"] == "Hm"
