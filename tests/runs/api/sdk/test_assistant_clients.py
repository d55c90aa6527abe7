"""What programs written for the Assistants API count on."""

import json

import openai
import pytest

from tests.support.api_client import CITY, HELLO
from tests.support.servers import call, calls, say

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


class CallPrinter(openai.AssistantEventHandler):
    """Shows a call as it is written, from its deltas alone."""

    def __init__(self):
        super().__init__()
        self.shown = []

    def on_tool_call_created(self, tool_call):
        self.shown.append(tool_call.type)

    def on_tool_call_delta(self, delta, snapshot):
        if delta.type == "function":
            self.shown.append(json.loads(delta.function.arguments))
        elif delta.code_interpreter.input:
            self.shown.append(delta.code_interpreter.input)
        else:
            self.shown += [output.logs.strip() for output in delta.code_interpreter.outputs]


def shown_by_a_run(ai, tool):
    gpt = ai.beta.assistants.create(model="scripted", tools=[tool]).id
    with ai.beta.threads.create_and_run_stream(
        assistant_id=gpt, thread=HELLO, event_handler=CallPrinter()
    ) as printer:
        printer.until_done()
    return printer.shown


def test_the_event_handler_gets_the_code_and_its_output_as_deltas(ai, model, sandboxed):
    model.will(call("run_python", code="print(6 * 7)"), say("42"))
    shown = shown_by_a_run(ai, {"type": "code_interpreter"})
    assert shown == ["code_interpreter", "print(6 * 7)", "42"]


def test_the_event_handler_gets_each_calls_arguments_as_a_delta(ai, model):
    model.will(calls(("weather", {"city": "Lisbon"}), ("weather", {"city": "北京"})))
    tool = {"type": "function", "function": {"name": "weather", "parameters": CITY}}
    shown = shown_by_a_run(ai, tool)
    assert shown == ["function", {"city": "Lisbon"}, "function", {"city": "北京"}]


def test_an_assistant_and_a_run_take_a_listed_model(site, ai, gpt, model):
    listed = ai.models.list().data[-1].id
    made = ai.beta.assistants.create(model=listed, instructions="Rhyme.")
    assert made.model == "scripted"
    assert ai.beta.assistants.update(made.id, model=listed).model == "scripted"
    model.will(say("Hi"))
    run = ai.beta.threads.create_and_run_poll(assistant_id=made.id, model=listed, thread=HELLO)
    assert run.status == "completed"
    assert "Be brief." not in str(model.asked)
    with pytest.raises(openai.BadRequestError, match="is not set up here"):
        site.stranger.beta.assistants.create(model=listed)
