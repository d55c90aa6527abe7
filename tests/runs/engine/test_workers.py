"""Runs in real processes, once on the default set-up and once through Redis."""

import signal
import subprocess
import threading

import pytest

from tests.support.processes import eventually
from tests.support.product import Visitor
from tests.support.servers import Reply, call, delta, say, stream


@pytest.fixture(params=["in one process", "through redis"])
def site(request, app, model_server):
    if request.param == "through redis":
        app.env["REDIS_URL"] = request.getfixturevalue("redis_url")
    return app.use(model_server)


@pytest.fixture
def visitor(site, api):
    link = site.serve().share(functions=[{"name": "pay", "method": "POST", "url": api.url}])
    assert link.startswith(site.url)
    return Visitor(link)


def test_an_approved_run_streams_one_try_to_a_visitor_who_reconnects(visitor, model_server, api):
    rest = threading.Event()
    cut_off = stream(delta(content="False start"), done=False)
    model_server.will(call("pay"), cut_off, say("One ", "two ", rest, "three"))
    visitor.send("Pay")
    assert "Allow pay?" in visitor.follow()
    visitor.answer("allow")
    visitor.follow(until="two")
    again = visitor.follow(until="two")
    assert again.count("One two") == 1
    assert "False start" not in again
    rest.set()
    assert "<p>One two three</p>" in visitor.follow()
    assert len(api.requests) == 1


def test_stop_keeps_the_answer_so_far(visitor, model_server):
    never = threading.Event()
    model_server.will(say("Half an ", never, "answer"))
    visitor.send("More")
    visitor.follow(until="Half an")
    visitor.http.post(f"/runs/{visitor.run}/stop")
    ended = visitor.follow()
    assert "Stopped" in ended
    assert "<p>Half an</p>" in ended
    never.set()


@pytest.mark.slow
def test_ctrl_c_stops_everything_and_a_restart_repeats_nothing(visitor, site, model_server, api):
    never = threading.Event()
    api.routes["/"] = Reply((never,))
    model_server.will(call("pay"), say("Please check"))
    visitor.send("Pay")
    visitor.follow()
    visitor.answer("allow")
    eventually(lambda: api.requests)
    site.server.send_signal(signal.SIGINT)
    assert site.server.wait(20) == 0
    site.serve()
    assert "Send pay again?" in visitor.follow()
    visitor.answer("deny")
    assert "Please check" in visitor.follow()
    assert len(api.requests) == 1
    never.set()


@pytest.mark.slow
def test_sigterm_lets_the_step_in_flight_finish_and_a_restart_goes_on(
    visitor, site, model_server, api
):
    paid = threading.Event()
    api.routes["/"] = Reply((paid, b"Paid"))
    model_server.will(call("pay"), say("Thank you"))
    visitor.send("Pay for the xylophone")
    visitor.follow()
    visitor.answer("allow")
    eventually(lambda: api.requests)
    site.server.terminate()
    with pytest.raises(subprocess.TimeoutExpired):
        site.server.wait(1)
    paid.set()
    assert site.server.wait(20) == 0
    assert len(model_server.asked) == 1
    site.serve()
    assert "Thank you" in visitor.follow()
    assert len(api.requests) == 1
    assert model_server.asked[-1]["messages"][-1]["content"].endswith("Paid")
    eventually(lambda: f"{visitor.run}: done" in site.log)
    assert "xylophone" not in site.log
    assert visitor.link.rpartition("/")[2] not in site.log
