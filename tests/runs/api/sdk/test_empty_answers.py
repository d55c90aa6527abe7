"""A model may end its turn with nothing to say, as many do after a function's result."""

import pytest

from tests.support.api_client import HELLO, WEATHER, output_for
from tests.support.servers import call, delta, say, stream, usage

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

ONLY_THINKING = stream(delta(reasoning_content="Nothing to add."), delta("stop"), usage())


@pytest.fixture(params=["nothing", "only thinking", "a step's empty reply"])
def silent(request, site, gpt, model):
    """The id of a GPT whose answers are empty."""
    if request.param == "a step's empty reply":
        steps = [
            {"name": "passages", "kind": "search", "text": "{{question}}"},
            {"name": "reply", "kind": "reply", "text": "{{passages}}"},
        ]
        return site.gpt(architecture={"kind": "code", "steps": steps})
    model.routes["/v1/chat/completions"] = say() if request.param == "nothing" else ONLY_THINKING
    return gpt


def test_an_empty_answer_is_an_empty_message_in_every_api(ai, silent):
    with ai.chat.completions.stream(model=silent, **HELLO) as chunks:
        streamed = chunks.get_final_completion()
    for completion in (ai.chat.completions.create(model=silent, **HELLO), streamed):
        [choice] = completion.choices
        assert (choice.message.content, choice.finish_reason) == ("", "stop")

    with ai.responses.stream(model=silent, input="Hello") as events:
        streamed = events.get_final_response()
    for response in (ai.responses.create(model=silent, input="Hello"), streamed):
        assert (response.status, response.error) == ("completed", None)
        assert response.output[0].content[0].text == ""

    with ai.beta.threads.create_and_run_stream(assistant_id=silent, thread=HELLO) as events:
        [message], run = events.get_final_messages(), events.get_final_run()
    assert (run.status, run.last_error) == ("completed", None)
    assert (message.role, message.content[0].text.value) == ("assistant", "")
    messages = ai.beta.threads.messages
    assert messages.list(run.thread_id).data[0] == message
    messages.delete(message.id, thread_id=run.thread_id)
    assert [left.role for left in messages.list(run.thread_id)] == ["user"]
    assert ai.beta.threads.runs.retrieve(run.id, thread_id=run.thread_id).status == "completed"


def test_a_conversation_goes_on_after_an_empty_answer(ai, gpt, model):
    model.will(call("weather", city="Lisbon"), say(), say("Still here"))
    first = ai.responses.create(model=gpt, input="Weather?", tools=[WEATHER])
    empty = ai.responses.create(
        model=gpt, input=[output_for(first, "25")], previous_response_id=first.id
    )
    assert (empty.status, empty.output_text) == ("completed", "")
    last = ai.responses.create(model=gpt, input="Well?", previous_response_id=empty.id)
    assert last.output_text == "Still here"
