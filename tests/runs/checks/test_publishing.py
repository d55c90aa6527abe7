"""Publish says what was checked and what was not, and why."""

import json

import pytest

from runs.checks import grading, runner
from runs.checks.models import Comparison
from tests.support.factories import publish
from tests.support.servers import Reply, say
from tests.support.whitespace import one_line

DOWN = Reply({"error": {"message": "Out of order"}}, 503)
CHECKS = [{"ask": "Greet", "contains": "Hello"}, {"ask": "Be nice", "judge": "It is polite"}]


@pytest.fixture
def gpt(owner, model, monkeypatch):
    monkeypatch.setattr(runner, "TRIALS_AT_ONCE", 1)
    gpt = publish(owner, checks=CHECKS)
    with gpt.editing() as spec:
        spec.instructions = "DRAFT"
    return gpt


@pytest.fixture
def gate(client, gpt, model):
    """Runs the checks with these replies of the two versions and the judge. Gives the dialog."""

    def run(published=None, draft=None, judge=None, before=lambda comparison: None):
        def reply(request):
            if "response_format" in request.json:
                return judge or say(json.dumps({"reason": "", "meets": True}))
            return (draft if "DRAFT" in str(request.json) else published) or say("Hello")

        model.routes["/v1/chat/completions"] = reply
        client.post(f"/gpts/{gpt.pk}/checks/gate")
        before(comparison := Comparison.objects.get())
        runner.work(comparison)
        return one_line(client.get(f"/comparisons/{comparison.pk}").text)

    return run


def test_a_draft_that_passes_is_published_plainly(gate):
    page = gate()
    assert "passes every check" in page
    assert "again" not in page


def test_with_the_model_down_nothing_is_checked(gate):
    page = gate(published=DOWN, draft=DOWN)
    assert "Nothing was checked" in page
    assert "Not checked: 2 of 2." in page
    assert "Out of order" in page
    assert "Both versions" not in page
    assert "Publish without checking" in page
    assert "Run the checks again" in page


@pytest.mark.parametrize(
    ("judge", "why"),
    [
        (DOWN, "could not be judged"),
        (say("Maybe"), "no clear verdict"),
        (say('{"a": 1}'), "no clear verdict"),
    ],
)
def test_a_judge_that_fails_leaves_its_checks_open(gate, judge, why):
    checked, unchecked = gate(judge=judge).split("Not checked: 1 of 2.")
    assert "passes: 1 of 2" in checked
    assert why in unchecked
    assert "Be nice" in unchecked
    assert "Publish anyway" in unchecked


def test_a_published_version_that_gave_no_answer_is_not_said_to_fail(gate):
    page = gate(published=DOWN, draft=say("Go away"))
    assert "The draft fails these" in page
    assert "Both versions" not in page


def test_checks_that_were_stopped_are_named(gate):
    page = gate(before=runner.cancel)
    assert "Not checked: 2 of 2. </strong> The checks were stopped." in page
    assert "Greet" in page


def test_a_crash_is_not_taken_for_a_pass(gate, monkeypatch):
    monkeypatch.setattr(grading, "failures", lambda *args: 1 / 0)
    assert "Not checked: 2 of 2. </strong> Something went wrong." in gate()


def test_a_draft_that_changed_meanwhile_is_not_said_to_pass(gate, gpt):
    def edit(comparison):
        with gpt.editing() as spec:
            spec.instructions = "Changed in another tab"

    page = gate(before=edit)
    assert "The draft has changed since" in page
    assert "passes every check" not in page


def test_compare_says_why_answers_were_not_checked(client, gpt, model):
    model.routes["/v1/chat/completions"] = DOWN
    runner.work(comparison := runner.begin(gpt, [gpt.spec], 1))
    page = client.get(f"/comparisons/{comparison.pk}").text
    assert "could not be checked" in page
    assert "Out of order" in page
