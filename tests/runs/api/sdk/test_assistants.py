import base64
import json
import threading

import openai
import pytest

from tests.support.factories import function, offered_tools, tool_results
from tests.support.processes import eventually
from tests.support.sample_files import png
from tests.support.servers import Reply, call, calls, delta, fragment, say, stream, usage

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = {"type": "function", "function": {"name": "weather", "parameters": CITY}}
HELLO = {"messages": [{"role": "user", "content": "Hello"}]}


def run_on(ai, gpt, thread=HELLO, **more):
    return ai.beta.threads.create_and_run_poll(assistant_id=gpt, thread=thread, **more)


def ids(run):
    return {"thread_id": run.thread_id, "run_id": run.id}


def texts(ai, thread_id):
    return [m.content[0].text.value for m in ai.beta.threads.messages.list(thread_id, order="asc")]


def wanted(run):
    return run.required_action.submit_tool_outputs.tool_calls


def test_assistants_are_made_changed_paged_and_deleted(ai):
    assistants = ai.beta.assistants
    made = [assistants.create(model="scripted", tools=[WEATHER], temperature=0.2) for _ in "abc"]
    first, second, third = (a.id for a in made)
    assert made[0].name is None
    assert made[0].tools[0].function.parameters == CITY
    changed = assistants.update(first, name="店", metadata={"a": "b"}, temperature=None)
    assert assistants.retrieve(first) == changed
    assert changed.tools == made[0].tools
    assert changed.name == "店"
    assert changed.metadata == {"a": "b"}
    assert changed.temperature is None
    assert [a.id for a in assistants.list(limit=1)][:3] == [third, second, first]
    assert [a.id for a in assistants.list(before=first, limit=1).data] == [second]
    assert [a.id for a in assistants.list(after=first, order="asc")] == [second, third]
    assert assistants.delete(first).deleted
    with pytest.raises(openai.NotFoundError):
        assistants.retrieve(first)


def test_threads_and_their_messages_are_made_changed_run_and_deleted(ai, gpt, model):
    threads, messages = ai.beta.threads, ai.beta.threads.messages
    given = [{"role": "assistant", "content": "Welcome"}, {"role": "user", "content": "Secret"}]
    thread = threads.create(messages=given).id
    assert threads.update(thread, metadata={"a": "b"}) == threads.retrieve(thread)
    messages.create(thread, role="user", content=[{"type": "text", "text": "Hello"}])
    messages.delete(messages.list(thread).data[1].id, thread_id=thread)
    model.will(say("Hi"))
    run = threads.runs.create_and_poll(thread_id=thread, assistant_id=gpt)
    assert run.status == "completed"
    assert run.usage.total_tokens == 120
    assert [m["content"] for m in model.asked[0]["messages"][1:]] == ["Welcome", "Hello"]
    [answer] = messages.list(thread, run_id=run.id)
    for message in (answer, messages.list(thread).data[1]):
        messages.update(message.id, thread_id=thread, metadata={"k": "v"})
        assert messages.retrieve(message.id, thread_id=thread).metadata == {"k": "v"}
    [step] = threads.runs.steps.list(**ids(run))
    assert threads.runs.steps.retrieve(step.id, **ids(run)) == step
    assert step.step_details.message_creation.message_id == answer.id
    assert threads.runs.update(**ids(run), metadata={"x": "y"}) == threads.runs.list(thread).data[0]
    messages.delete(answer.id, thread_id=thread)
    ai.beta.assistants.delete(gpt)
    assert texts(ai, thread) == ["Welcome", "Hello"]
    assert threads.delete(thread).deleted


def test_pages_of_messages_can_part_what_one_run_said(ai, gpt, model):
    wrong = fragment("nothing", "{}", index=0, id="c")
    model.will(stream(delta(content="One"), wrong), call("nothing"), say("Two"))
    thread = run_on(ai, gpt, tools=[WEATHER]).thread_id
    run = ai.beta.threads.runs.create_and_poll(thread_id=thread, assistant_id=gpt)
    assert run.status == "failed"
    for order, sign in (("asc", 1), ("desc", -1)):
        paged = ai.beta.threads.messages.list(thread, limit=1, order=order)
        assert [m.content[0].text.value for m in paged] == ["Hello", "One", "Two"][::sign]


def test_a_runs_settings_reach_the_model_and_leave_the_assistant_alone(ai, gpt, model):
    model.will(call("weather", city="北京"), say("{}"))
    thread = {"messages": [{"role": "user", "content": text} for text in ("Old", "New")]}
    choice, shape = {"type": "function", "function": {"name": "weather"}}, {"type": "json_object"}
    run = run_on(
        ai,
        gpt,
        thread,
        instructions="Other.",
        tools=[WEATHER],
        tool_choice=choice,
        temperature=0,
        response_format=shape,
        parallel_tool_calls=False,
        max_completion_tokens=300,
        truncation_strategy={"type": "last_messages", "last_messages": 1},
    )
    outputs = [{"tool_call_id": wanted(run)[0].id, "output": "Sunny"}]
    ai.beta.threads.runs.submit_tool_outputs_and_poll(tool_outputs=outputs, **ids(run))
    first, second = model.asked
    assert first["messages"][0]["content"].startswith("Other.")
    assert "Old" not in str(first)
    assert first["tool_choice"] == choice
    assert first["temperature"] == 0
    assert first["max_tokens"] == 300
    assert first["response_format"] == shape
    assert first["parallel_tool_calls"] is False
    assert "tool_choice" not in second
    assert second["max_tokens"] == 280
    assert ai.beta.assistants.retrieve(gpt).tools == []


def test_a_run_cut_at_its_completion_limit_is_incomplete(ai, gpt, model):
    model.will(stream(delta(content="Par"), delta("length"), usage()))
    run = run_on(ai, gpt, max_completion_tokens=20)
    assert run.status == "incomplete"
    assert run.incomplete_details.reason == "max_completion_tokens"
    assert ai.beta.threads.messages.list(run.thread_id).data[0].status == "incomplete"


def test_a_run_whose_prompt_is_past_its_limit_is_incomplete(ai, gpt):
    long = {"messages": [{"role": "user", "content": "word " * 999}]}
    assert (
        run_on(ai, gpt, long, max_prompt_tokens=256).incomplete_details.reason
        == "max_prompt_tokens"
    )


def test_a_run_that_the_model_refuses_fails_with_the_reason(ai, gpt):
    run = run_on(ai, gpt)
    assert run.status == "failed"
    assert "script has ended" in run.last_error.message


def test_a_run_after_a_failed_one_is_sent_the_question_last(ai, gpt, model):
    thread = run_on(ai, gpt).thread_id
    model.will(say("Hi"))
    ai.beta.threads.runs.create_and_poll(thread_id=thread, assistant_id=gpt)
    assert model.asked[-1]["messages"][1:] == HELLO["messages"]


def test_a_server_that_wants_the_newer_name_for_the_limit_gets_it(ai, gpt, model):
    model.will(Reply({"error": {"message": "Use 'max_completion_tokens' instead."}}, 400), say("A"))
    assert run_on(ai, gpt, max_completion_tokens=300).status == "completed"
    assert model.asked[1]["max_completion_tokens"] == 300
    assert "max_tokens" not in model.asked[1]


class Log(openai.AssistantEventHandler):
    def __init__(self):
        super().__init__()
        self.names, self.calls = [], []

    def on_event(self, event):
        self.names.append(event.event.removeprefix("thread."))

    def on_tool_call_done(self, tool_call):
        self.calls.append(tool_call)


def test_a_streamed_tool_loop_survives_a_restart(site, ai, gpt, model):
    runs, gate = ai.beta.threads.runs, threading.Event()
    model.will(
        calls(("weather", {"city": "A"}), ("weather", {"city": "B"})), say("Sun", gate, "ny")
    )
    start = {"assistant_id": gpt, "thread": HELLO, "tools": [WEATHER], "event_handler": Log()}
    with ai.beta.threads.create_and_run_stream(**start) as log:
        run = log.get_final_run()
    assert log.names[:2] == ["created", "run.created"]
    assert run.status == "requires_action"
    assert {c.id for c in log.calls} == {c.id for c in wanted(run)}
    outputs = [{"tool_call_id": c.id, "output": c.function.arguments} for c in wanted(run)]
    with pytest.raises(openai.BadRequestError, match="active run"):
        ai.beta.threads.messages.create(run.thread_id, role="user", content="More")
    with pytest.raises(openai.BadRequestError, match="one output for each"):
        runs.submit_tool_outputs(tool_outputs=outputs[:1], **ids(run))
    site.close()
    site.serve()
    with runs.submit_tool_outputs_stream(
        tool_outputs=outputs, event_handler=Log(), **ids(run)
    ) as log:
        pieces = [gate.set() or piece for piece in log.text_deltas]
    assert pieces == ["Sun", "ny"]
    assert tool_results(model) == ['{"city": "A"}', '{"city": "B"}']
    assert log.get_final_messages()[0] == ai.beta.threads.messages.list(run.thread_id).data[0]
    assert log.names[2] == "run.step.completed"
    assert log.names[-1] == "run.completed"
    step = runs.steps.list(order="asc", **ids(run)).data[0]
    assert step.step_details.tool_calls[1].function.output == '{"city": "B"}'


def test_a_stream_that_is_cut_is_not_written_twice(ai, gpt, model):
    model.will(Reply({}, 500), stream(delta(content="Half"), done=False), say("Other"))
    thread = ai.beta.threads.create(**HELLO).id
    with ai.beta.threads.runs.stream(thread_id=thread, assistant_id=gpt) as events:
        assert "".join(events.text_deltas) == "Half"
        assert events.get_final_run().status == "failed"


def test_a_run_can_be_cancelled_once(ai, gpt, model):
    model.will(say("So far", gate := threading.Event()))
    run = ai.beta.threads.create_and_run(assistant_id=gpt, thread=HELLO)
    eventually(lambda: model.asked)
    assert ai.beta.threads.runs.cancel(**ids(run)).status in ("cancelling", "cancelled")
    assert ai.beta.threads.runs.poll(**ids(run)).status == "cancelled"
    gate.set()
    with pytest.raises(openai.BadRequestError, match="Cannot cancel"):
        ai.beta.threads.runs.cancel(**ids(run))


def test_file_search_cites_with_offsets_streamed_or_not(ai, store, model):
    resources = {"file_search": {"vector_store_ids": [store]}}
    gpt = ai.beta.assistants.create(
        model="scripted", tools=[{"type": "file_search"}], tool_resources=resources
    ).id
    model.will(call("search_knowledge", query="return a lamp"), say("四十五天 😀 [", "1]。"))
    thread = ai.beta.threads.create(**HELLO).id
    with ai.beta.threads.runs.stream(thread_id=thread, assistant_id=gpt) as events:
        [message], run = events.get_final_messages(), events.get_final_run()
    assert ai.beta.threads.messages.list(thread).data[0] == message
    text = message.content[0].text
    [note] = text.annotations
    assert text.value[note.start_index : note.end_index] == "[1]"
    assert note.text == "[1]"
    assert ai.files.retrieve(note.file_citation.file_id).filename == "退货.txt"
    include = ["step_details.tool_calls[*].file_search.results[*].content"]
    step = ai.beta.threads.runs.steps.list(include=include, **ids(run)).data[1]
    assert "45 days" in step.step_details.tool_calls[0].file_search.results[0].content[0].text
    model.will(say("Hi"))
    run_on(ai, gpt, tools=[])
    assert offered_tools(model) == []


def test_a_messages_attachments_and_pictures_reach_the_model(ai, gpt, model, api):
    note = ai.files.create(file=("n.txt", b"The code is 7341."), purpose="assistants").id
    picture = ai.files.create(file=("p.png", png()), purpose="vision").id
    api.routes["/p.png"] = Reply(png())
    urls = [f"data:image/png;base64,{base64.b64encode(png()).decode()}", f"{api.url}/p.png"]
    parts = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
    parts.append({"type": "image_file", "image_file": {"file_id": picture}})
    attached = [{"file_id": note, "tools": [{"type": "file_search"}]}]
    model.will(call("search_knowledge", query="code"), say("7341 [1]"))
    run = run_on(
        ai, gpt, {"messages": [{"role": "user", "content": parts, "attachments": attached}]}
    )
    answer, question = ai.beta.threads.messages.list(run.thread_id)
    assert str(model.asked[0]).count("data:image/jpeg") == 3
    assert len(question.content) == 3
    assert answer.content[0].text.annotations[0].file_citation.file_id == note
    ai.beta.threads.delete(run.thread_id)
    assert ai.files.content(note).read() == b"The code is 7341."


def test_the_interpreter_gives_its_steps_and_files(ai, model, sandboxed):
    data = ai.files.create(file=("n.csv", b"1,2"), purpose="assistants").id
    resources = {"code_interpreter": {"file_ids": [data]}}
    gpt = ai.beta.assistants.create(
        model="scripted", tools=[{"type": "code_interpreter"}], tool_resources=resources
    ).id
    code = (
        "from PIL import Image; Image.new('RGB', (9, 9)).save('p.png')\n"
        "print(open('out.csv', 'w').write(open('n.csv').read()))"
    )
    model.will(call("run_python", code=code), say("[Here](sandbox:/mnt/data/out.csv)"))
    with ai.beta.threads.create_and_run_stream(
        assistant_id=gpt, thread=HELLO, event_handler=Log()
    ) as log:
        text, picture = log.get_final_messages()[0].content
    made = log.calls[0].code_interpreter
    assert made.input == code
    assert made.outputs[0].logs.startswith("3")
    assert made.outputs[1].image.file_id == picture.image_file.file_id
    file = text.text.annotations[0].file_path.file_id
    assert ai.files.content(file).read() == b"1,2"
    assert file in [f.id for f in ai.files.list(purpose="assistants_output")]


@pytest.mark.parametrize(("output", "sent"), [("allow", 1), ("deny", 0)])
def test_a_server_side_function_asks_for_approval(site, ai, model, api, output, sent):
    model.will(call("pay", id="7"), say("Done"))
    run = run_on(ai, site.gpt(functions=[function(api, "pay", "POST")]))
    [asked] = wanted(run)
    assert asked.function.name == "gptsmith_approval"
    assert not api.requests
    assert json.loads(asked.function.arguments)["arguments"] == {"id": "7"}
    submit = ai.beta.threads.runs.submit_tool_outputs_and_poll
    with pytest.raises(openai.BadRequestError, match="'allow' or 'deny'"):
        submit(tool_outputs=[{"tool_call_id": asked.id, "output": "{}"}], **ids(run))
    run = submit(tool_outputs=[{"tool_call_id": asked.id, "output": output}], **ids(run))
    assert run.status == "completed"
    assert len(api.requests) == sent


def test_a_gpt_with_no_model_call_streams_its_reply(site, ai):
    steps = [{"name": "reply", "kind": "reply", "text": "You said {{question}}"}]
    gpt = site.gpt(architecture={"kind": "code", "steps": steps})
    with ai.beta.threads.create_and_run_stream(assistant_id=gpt, thread=HELLO) as events:
        assert "".join(events.text_deltas) == "You said Hello"
