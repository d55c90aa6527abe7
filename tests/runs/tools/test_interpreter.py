import re
import sys
import threading
from collections import defaultdict
from pathlib import Path

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from builder.gpts.models import GPT
from builder.sandbox import pool
from runs.engine import attachments, live
from runs.engine.live.events import ToolOutput
from runs.engine.models import Attachment, Piece, Step
from tests.support.factories import (
    Chat,
    document,
    offered_tools,
    publish,
    statuses,
    tool_results,
    work,
)
from tests.support.function_form import form
from tests.support.processes import eventually
from tests.support.servers import call, calls, say

pytestmark = pytest.mark.usefixtures("sandboxed")


def python(code):
    return call("run_python", code=code)


@pytest.fixture
def gpt(owner):
    return publish(owner, tools=["code_interpreter"])


def test_variables_last_for_the_run_and_files_for_the_conversation(client, gpt, model):
    chat = Chat.own(client, gpt)
    both = calls(
        ("run_python", {"code": "a = open('销售.csv').read()"}),
        ("run_python", {"code": "import os; os.mkdir('out'); open('out/b.html', 'w').write(a)"}),
    )
    model.will(both, say("Done"))
    chat.ask(files={"销售.csv": b"<b>1"})
    assert tool_results(model) == [
        "It ran, and printed nothing.",
        "4\nFiles for the user: out/b.html",
    ]
    reply = client.get(re.findall(r'href="(/files/[^"]+)"', chat.page)[-1])
    assert reply["Content-Disposition"].startswith("attachment")
    assert reply.getvalue() == b"<b>1"
    model.will(python("print(open('out/b.html').read()); a"), say("Gone"))
    assert statuses(chat.ask()) == ["failed"]
    assert Attachment.objects.count() == 2
    assert re.search("(?s)variables are gone.*<b>1.*NameError", tool_results(model)[-1])
    model.will(python("import os; os.listdir()"), say("Empty"))
    Chat.own(client, gpt).ask()
    assert tool_results(model) == ["[]"]


READ_ALL = "import os; print({name: open(name).read() for name in sorted(os.listdir())})"


def test_files_with_one_name_all_reach_the_folder(client, owner, model):
    marked = [document(owner, "a.csv", "dec").pk]
    gpt = publish(owner, tools=["code_interpreter"], knowledge=marked, interpreter_files=marked)
    files = [SimpleUploadedFile("a.csv", data) for data in (b"jan", b"feb")]
    client.post(f"/g/{gpt.pk}", {"text": "Compare", "files": files})
    model.will(python(READ_ALL), say("Three"))
    work()
    assert tool_results(model) == ["{'a (1).csv': 'dec', 'a (2).csv': 'jan', 'a.csv': 'feb'}"]


def test_a_file_that_is_renamed_or_deleted_does_not_come_back(client, gpt, model):
    chat = Chat.own(client, gpt)
    code = "import os; os.rename('a', 'd'); os.remove('b'); open('c', 'w').write('4')"
    model.will(python(code), say("Done"))
    chat.ask(files={"a": b"1", "b": b"2", "c": b"3"})
    model.will(python(READ_ALL), say("Three"))
    chat.ask(files={"b": b"5"})
    assert tool_results(model)[-1].endswith("\n{'b': '5', 'c': '4', 'd': '1'}")


def test_delete_for_good_takes_what_python_printed(client, owner, model):
    marked = [document(owner, "pay.txt", "xylophone").pk]
    gpt = publish(owner, tools=["code_interpreter"], knowledge=marked, interpreter_files=marked)
    chat, other = Chat.own(client, gpt), Chat.own(client, publish(owner, tools=gpt.spec.tools))
    model.will(python(READ_ALL), say("Read"), python("'untouched'"), say("Done"))
    chat.ask()
    other.ask()
    assert "xylophone" in chat.page
    client.post(f"/documents/{marked[0]}/delete")
    stored = str([*Step.objects.values("output"), *Piece.objects.values("value")])
    assert "xylophone" not in stored + chat.page
    assert other.run.steps.get(kind="tool").result.text
    model.will(say("Gone"))
    chat.ask()
    assert tool_results(model) == ["What this found has since been deleted."]


def test_after_a_crash_the_files_are_as_they_were(client, gpt, model):
    model.will(
        python("open('a', 'w').write('old')"), python("open('a', 'w'); import os; os._exit(1)")
    )
    model.will(python("open('a').read()"), say("Fine"))
    Chat.own(client, gpt).ask()
    assert "variables are gone" in tool_results(model)[1]
    assert tool_results(model)[2].endswith("'old'")


def test_only_marked_knowledge_reaches_the_sandbox(client, owner, model):
    files = [document(owner, name, name) for name in ("open.txt", "closed.txt")]
    gpt = publish(owner, tools=["code_interpreter"], knowledge=[file.pk for file in files])
    client.post(f"/gpts/{gpt.pk}/files/{files[0].pk}/mark", {"on": "on"})
    GPT.objects.get().publish()
    model.will(python("import os; os.listdir()"), say("One"))
    Chat.visit(gpt.links.create()).ask()
    assert tool_results(model) == ["['open.txt']"]


def test_files_past_the_conversations_room_are_not_kept(client, gpt, model, monkeypatch):
    monkeypatch.setattr(attachments, "CONVERSATION_BYTES", 5)
    model.will(python("for name in 'ab': open(name, 'w').write('1234')"), say("One"))
    Chat.own(client, gpt).ask()
    assert re.search("(?s)user: a.*Not kept.*: b", tool_results(model)[0])


def test_stop_kills_the_sandbox_and_the_next_in_the_queue_runs(
    client, gpt, model, settings, monkeypatch
):
    printed = []
    monkeypatch.setattr(
        live,
        "publish",
        lambda run, event: printed.append(event.text) if isinstance(event, ToolOutput) else None,
    )
    monkeypatch.setattr(pool, "_queues", defaultdict(pool._queues.default_factory))
    settings.SANDBOXES = 1
    first, second = Chat.own(client, gpt), Chat.own(client, gpt)
    model.will(
        python("import os; print(os.getpid())\nwhile True: pass"), python("6 * 7"), say("42")
    )
    workers = [threading.Thread(target=work) for _ in range(2)]
    first.post()
    workers[0].start()
    process = Path("/proc", eventually(lambda: "".join(printed).strip()))
    second.post()
    workers[1].start()
    eventually(lambda: statuses(second.run) == ["started"])
    workers[1].join(0.5)
    assert process.exists()
    assert statuses(second.run) == ["started"]
    client.post(f"/runs/{first.run_id}/stop")
    for worker in workers:
        worker.join(30)
    assert not process.exists()
    assert first.run.status == "stopped"
    assert tool_results(model) == ["42"]


@pytest.mark.parametrize("places", [1, 2])
def test_gpts_that_call_each_other_finish_though_every_sandbox_is_taken(
    client, owner, model, settings, monkeypatch, places
):
    monkeypatch.setattr(pool, "_queues", defaultdict(pool._queues.default_factory))
    settings.SANDBOXES = places
    inner = publish(owner, tools=["code_interpreter"])
    expert = {"kind": "gpt", "name": "expert", "gpt": inner.pk}
    outer = publish(owner, tools=["code_interpreter"], functions=[expert])
    all_taken = threading.Barrier(places)

    def reply(request):
        results = [m["content"] for m in request.json["messages"] if m["role"] == "tool"]
        if "expert" not in str(request.json["tools"]):
            return say(results[0][-2:]) if results else python("a = 42; a")
        if len(results) == 1:
            all_taken.wait(30)
        script = [python("a = 7"), call("expert", message="Go"), python("a")]
        return script[len(results)] if len(results) < 3 else say(" ".join(results[1:]))

    model.routes["/v1/chat/completions"] = reply
    chats = [Chat.own(client, outer) for _ in range(places)]
    for chat in chats:
        chat.post()
    workers = [threading.Thread(target=work, daemon=True) for _ in chats]
    for worker in workers:
        worker.start()
    eventually(lambda: not any(worker.is_alive() for worker in workers))
    assert [chat.run.answer.text for chat in chats] == ["42 7"] * places
    eventually(lambda: not pool._open)
    assert pool._queues["interpreter"]._value == places


def test_a_python_function_is_tested_saved_and_called(client, gpt, model):
    code = (
        "import numpy\r\nreturn {'area': numpy.int64(width) * (height or 1), 'note': '''a\r\nb'''}"
    )
    rows = [
        {"name": "width", "type": "integer", "sample": "3"},
        {"name": "height", "type": "integer"},
    ]
    url, data = f"/gpts/{gpt.pk}/functions/new?kind=python", form(*rows, name="area", code=code)
    assert "&quot;area&quot;: 3" in client.post(url, data | {"action": "test"}).text
    assert "Line 1" in client.post(url, data | {"function-code": "return ("}).text
    assert "name of a variable" in client.post(url, data | {"rows-0-name": "a b"}).text
    client.post(url, data)
    GPT.objects.get().publish()
    model.will(call("area", width=2, height=5), say("Ten"))
    Chat.own(client, gpt).ask()
    assert tool_results(model) == ['{"area": 10, "note": "a\\nb"}']


def test_with_no_isolation_there_is_no_python(client, owner, model, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    gpt = publish(
        owner,
        tools=["code_interpreter"],
        functions=[{"kind": "python", "name": "f", "code": "return 1"}],
    )
    assert "cannot isolate it (darwin)" in client.get(f"/gpts/{gpt.pk}/edit").text
    model.will(call("f"), say("No"))
    Chat.own(client, gpt).ask()
    assert offered_tools(model) == ["f"]
    assert "Python is off" in tool_results(model)[0]
