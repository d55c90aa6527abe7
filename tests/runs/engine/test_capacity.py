"""Limits on the answers that are waited for at once."""

import resource
import threading
from collections import Counter
from contextlib import ExitStack
from contextvars import copy_context

import httpx2
import pytest

from runs.engine import capacity
from runs.engine.live.events import Changed
from runs.engine.live.recheck import Recheck
from tests.support.processes import eventually
from tests.support.product import Visitor, needs, open_stream, status
from tests.support.servers import say


@pytest.fixture
def hold():
    """Holds a place for an asker, as a request does, until the test ends."""
    with ExitStack() as requests:

        def take(channel, asker, address="10.0.0.1"):
            requests.enter_context(capacity.serving(address))
            capacity.take(channel, asker)

        capacity.raise_file_limit()
        yield take
    assert not capacity._open


def refused(hold, *args):
    with pytest.raises(capacity.CapacityExceeded) as caught:
        hold(*args)
    return caught.value.limit


def test_an_office_and_its_program_fit_behind_one_address(hold):
    for number in range(capacity.PAGES.per_address):
        hold(capacity.PAGES, f"user {number % 200}")
    for _ in range(1000):
        hold(capacity.API, "key 1")
    assert refused(hold, capacity.PAGES, "user 200") == "address"
    assert refused(hold, capacity.API, "key 1") == "asker"
    hold(capacity.PAGES, "user 200", "10.0.0.2")


def test_the_addresses_of_one_ipv6_network_count_as_one(hold, monkeypatch):
    monkeypatch.setattr(capacity.PAGES, "per_address", 1)
    for address in ("2001:db8::1", "2001:db8:1::1", "::ffff:10.0.0.1", "::ffff:10.0.0.2"):
        hold(capacity.PAGES, "a", address)
    assert refused(hold, capacity.PAGES, "b", "2001:db8::2") == "address"


def test_with_few_files_one_address_leaves_room_and_so_do_all(hold, monkeypatch):
    monkeypatch.setattr(resource, "getrlimit", lambda kind: (1024, 1024))
    for address, count in (("10.0.0.1", 309), ("10.0.0.2", 103)):
        for _ in range(count):
            hold(capacity.API, "key 1", address)
    assert refused(hold, capacity.API, "key 2", "10.0.0.1") == "address"
    assert refused(hold, capacity.API, "key 2", "10.0.0.3") == "process"


def test_a_view_that_outlives_its_request_holds_no_place():
    with capacity.serving("10.0.0.1"):
        view = copy_context()
    view.run(capacity.take, capacity.API, "key 1")
    assert not capacity._open


def test_in_a_crowd_a_silent_stream_reads_less_often_but_sees_each_change(hold):
    hold(capacity.API, "key 1")
    assert Recheck().is_due([])
    for _ in range(999):
        hold(capacity.API, "key 1")
    recheck = Recheck()
    assert not recheck.is_due([])
    assert recheck.is_due([Changed()])


def test_a_visitor_with_1030_streams_takes_only_their_share(app, model_server):
    needs("prlimit")
    capacity.raise_file_limit()
    app.program = ["prlimit", "--nofile=1024:", *app.program]
    link = app.use(model_server).serve().share()
    assert resource.prlimit(app.server.pid, resource.RLIMIT_NOFILE)[0] > 1024
    end = threading.Event()
    model_server.will(say("Slow ", end, "answer"), say("Quick answer"))
    greedy, other = Visitor(link), Visitor(link)
    greedy.send("Hello")
    greedy.follow(until="Slow")
    path = f"/runs/{greedy.run}/stream"
    cookie = {"Cookie": f"gptsmith_visitor={greedy.http.cookies['gptsmith_visitor']}"}
    with ExitStack() as stack:
        streams = [stack.enter_context(open_stream(app, path, cookie)) for _ in range(1030)]
        assert Counter(map(status, streams)) == {200: 30, 429: 1000}
        assert "Too many answers" in greedy.follow()
        other.send("Hello")
        assert "Quick answer" in other.follow()
    eventually(lambda: "Slow" in greedy.follow(until="Slow"))
    end.set()
    assert "Slow answer" in greedy.follow()


def test_a_key_that_opens_many_streams_at_once_is_refused_past_the_limit(app, model_server):
    needs("prlimit")
    # With 400 files, one address has 75 places.
    app.program = ["prlimit", "--nofile=400", *app.program]
    app.use(model_server).serve().share()
    headers = {"Authorization": f"Bearer {app.command('apikey', 'builder').stdout.split()[-1]}"}
    end = threading.Event()
    model_server.will(say("Slow ", end, "answer"))
    with httpx2.Client(base_url=app.url, headers=headers, timeout=40) as api, ExitStack() as stack:
        body = {"model": api.get("/v1/models").json()["data"][0]["id"], "input": "Hello"}
        response = api.post("/v1/responses", json=body | {"background": True}).json()
        path = f"/v1/responses/{response['id']}?stream=true"
        streams = [stack.enter_context(open_stream(app, path, headers)) for _ in range(100)]
        assert Counter(map(status, streams)) == {200: 75, 429: 25}
        refusal = api.post("/v1/responses", json=body)
        assert refusal.headers["Retry-After"]
        assert "75 answers at once" in refusal.text
        end.set()
        eventually(lambda: "response.completed" in api.get(path).text)
    assert len(model_server.asked) == 1
