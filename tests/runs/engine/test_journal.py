import json
import random
from collections import Counter
from contextlib import contextmanager, suppress

import pytest
from django.db import connection
from django.utils import timezone

from runs.engine import commands, live, tasks, tool_step
from runs.engine.errors import LeaseLost, RunStopped
from runs.engine.executor import execute
from runs.engine.journal import Journal
from runs.engine.lease import Lease
from runs.engine.models import Run, Step
from tests.support.factories import Chat, document, function, publish
from tests.support.servers import calls, delta, say, stream


class Crash(BaseException):
    pass


@pytest.fixture
def crash_when(monkeypatch):
    """Kills the worker just before, or just after, the writes that the given function picks."""
    writing = Lease.writing

    def arm(picks):
        @contextmanager
        def crashing(self, **changes):
            if picks():
                raise Crash
            with writing(self, **changes):
                yield
            if picks():
                raise Crash

        monkeypatch.setattr(Lease, "writing", crashing)

    return arm


def follow(plan):
    """A model that makes each round of calls in turn, however often it is asked."""

    def reply(request):
        done = sum("tool_calls" in message for message in request.json["messages"])
        return calls(*plan[done]) if done < len(plan) else say("All ", "done")

    return reply


def drive(chat):
    """Recovers the run until it ends. The person allows each call once, and never again."""
    chat.post()
    for _ in range(200):
        with suppress(Crash):
            execute(chat.run_id)
        if (run := chat.run).status not in Run.OPEN:
            return run
        Run.objects.filter(status="running").update(due_at=timezone.now(), recoveries=0)
        for card in chat.cards() if run.status == "waiting" else []:
            chat.client.post(card, {"answer": "allow" if card.endswith("/0") else "deny"})
    raise AssertionError("the run is stuck")


@pytest.fixture
def gpt(owner, api):
    quiet = function(api, "log", "POST", "/log/{id}", confirm=False)
    return publish(owner, functions=[function(api), function(api, "pay", "POST"), quiet])


def check(run, api, answer="All done"):
    assert run.status == "done"
    assert run.answer.text == answer
    posts = Counter(request.path for request in api.requests if request.method == "POST")
    assert max(posts.values(), default=1) == 1
    for step in run.steps.filter(name__in=["pay", "log"], status="done"):
        assert any(path.endswith("/" + step.arguments["id"]) for path in posts)
    api.requests.clear()


@pytest.mark.heavy
def test_a_crash_at_any_write_repeats_no_side_effect(client, gpt, model, api, crash_when):
    plan = [[("order", {"id": "1"}), ("pay", {"id": "2"})], [("log", {"id": "3"})]]
    model.routes["/v1/chat/completions"] = follow(plan)
    for point in range(100):
        moments = iter(range(1000))
        crash_when(lambda point=point, moments=moments: next(moments) == point)
        check(drive(Chat.own(client, gpt)), api)
        if next(moments) <= point:
            break
    assert 20 < point < 99


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.heavy
def test_random_crashes_in_random_plans_repeat_no_side_effect(
    client, gpt, model, api, crash_when, seed
):
    chance, ids = random.Random(seed), map(str, range(99))
    plan = [
        [(chance.choice(["order", "pay", "log"]), {"id": next(ids)}) for _ in range(width)]
        for width in chance.choices([1, 2, 3], k=3)
    ]
    model.routes["/v1/chat/completions"] = follow(plan)
    crash_when(lambda: chance.random() < 0.15)
    check(drive(Chat.own(client, gpt)), api)
    final = json.dumps(model.asked[-1]["messages"])
    assert final.count('"tool_call_id"') == sum(map(len, plan))


def test_a_task_that_comes_twice_runs_once(client, gpt, model):
    model.will(say("Hi"))
    chat = Chat.own(client, gpt)
    chat.post()
    holder = Lease.claim(chat.run_id)
    execute(chat.run_id)
    assert holder
    assert not model.asked


def test_a_worker_that_lost_its_lease_cannot_write(client, gpt, model):
    chat = Chat.own(client, gpt)
    chat.post()
    slow = Lease.claim(chat.run_id)
    Run.objects.update(due_at=timezone.now())
    assert Lease.claim(chat.run_id)
    with pytest.raises(LeaseLost), slow.writing(status="done"):
        pass
    assert chat.run.status == "running"


def test_recoveries_that_make_no_progress_are_capped(client, gpt, model):
    chat = Chat.own(client, gpt)
    chat.post()
    for _ in range(4):
        Lease.claim(chat.run_id)
        Run.objects.update(due_at=timezone.now())
    execute(chat.run_id)
    assert "stopped here several times" in chat.run.error


def test_the_sweep_sends_only_what_is_overdue(client, gpt, model, monkeypatch):
    sent = []
    monkeypatch.setattr(tasks.work, "delay", sent.append)
    fresh, lost = Chat.own(client, gpt), Chat.own(client, gpt)
    fresh.post()
    lost.post()
    sent.clear()
    Run.objects.filter(pk=lost.run_id).update(due_at=timezone.now())
    tasks.sweep()
    tasks.sweep()
    assert sent == [lost.run_id]


def by_schema(request):
    """A model whose reply depends only on what it is asked."""
    wanted = request.json.get("response_format", {}).get("json_schema", {}).get("schema")
    if not wanted:
        return say("All ", "done")
    options = wanted["properties"].get("choice", {}).get("enum")
    return say(json.dumps({"choice": options[-1]} if options else {"id": "2"}))


PAY = {"name": "paid", "kind": "call", "tool": "pay", "arguments": {"id": "2"}}
FIND = {"name": "found", "kind": "search", "text": "{{question}} lamp"}
WRITE = {"name": "reply", "kind": "reply", "write": True}
AGAIN = [{"name": "stop", "to": "reply"}, {"name": "more", "to": "found", "times": 1}]
NO_REPLY = (
    "The call to “pay” got no reply: it may or may not have been carried out. I stopped there."
)
FLOWS = {
    "code": [FIND, PAY, {"name": "reply", "kind": "reply", "text": "All done"}],
    "single": [PAY, WRITE],
    "chain": [{"name": "query", "kind": "ask", "text": "Query"}, PAY, WRITE],
    "router": [],
    "machine": [
        PAY,
        FIND,
        {"name": "judge", "kind": "choose", "options": AGAIN, "default": "stop"},
        WRITE,
    ],
}


@pytest.mark.parametrize("flow", [*FLOWS, "nested"])
@pytest.mark.heavy
def test_a_crash_at_any_write_of_a_flow_ends_the_same(client, owner, model, api, crash_when, flow):
    kind = flow if flow in FLOWS else "single"
    gpt = publish(
        owner,
        functions=[function(api, "pay", "POST")],
        knowledge=[document(owner, "a.txt", "A lamp.").pk],
        architecture={"kind": kind, "steps": FLOWS[kind]},
    )
    if flow == "nested":
        inner = PAY | {"tool": "inner", "arguments": {"message": "Pay"}, "on_failure": "reply"}
        gpt = publish(
            owner,
            functions=[{"kind": "gpt", "name": "inner", "gpt": gpt.pk}],
            architecture={"kind": "single", "steps": [inner, WRITE]},
        )
    model.routes["/v1/chat/completions"] = by_schema
    paths = set()
    for point in range(100):
        moments = iter(range(1000))
        crash_when(lambda point=point, moments=moments: next(moments) == point)
        run = drive(Chat.own(client, gpt))
        if run.steps.filter(name="pay", status="denied").exists():
            # The crash hid the payment's reply, and the person did not send it again.
            check(run, api, "All done" if flow == "nested" else NO_REPLY)
        else:
            paths.add(tuple(run.steps.values_list("place", "label")))
            check(run, api)
        if next(moments) <= point:
            break
    assert 10 < point < 99
    assert len(paths) == 1


def test_a_step_that_was_never_saved_gets_its_position_back(client, owner, model):
    chat = Chat.own(client, publish(owner))
    chat.post()
    first = Journal(Lease.claim(chat.run_id))
    first.find_or_add("0/0", kind=Step.Kind.TOOL)
    first.record(first.find_or_add("0/1", kind=Step.Kind.TOOL), Step.Status.NEEDS_APPROVAL)
    first.lease.hand_back()
    replay = Journal(Lease.claim(chat.run_id))
    places = ["0/0", "0/1", "1"]
    assert [replay.find_or_add(place).position for place in places] == [0, 1, 2]


def test_followers_hear_of_a_stop_only_once_it_is_committed(client, owner, model, monkeypatch):
    chat = Chat.own(client, publish(owner))
    chat.post()
    in_transaction = []
    monkeypatch.setattr(
        live.bus(), "close", lambda run_id: in_transaction.append(connection.in_atomic_block)
    )
    commands.stop(chat.run)
    assert in_transaction == [False]


def test_a_remark_before_a_stopped_call_is_not_the_answer(client, owner, model, api, monkeypatch):
    def stop(*arguments):
        raise RunStopped

    monkeypatch.setattr(tool_step, "call_tools", stop)
    remark = delta(content="Let me look.")
    model.will(
        stream(
            remark,
            delta(tool_calls=[{"id": "a", "function": {"name": "order", "arguments": "{}"}}]),
            delta("tool_calls"),
        )
    )
    chat = Chat.own(client, publish(owner, functions=[function(api)]))
    assert chat.ask().answer.text == ""
    assert chat.page.count("Let me look.") == 1
