import csv
import io
import json

import pytest
from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import SimpleUploadedFile

from builder.accounts.models import User
from builder.gpts.checks import Check
from runs.checks import csv_files, grading, results, runner
from runs.checks.models import Comparison
from runs.engine.models import Run
from tests.support.factories import Chat, document, function, publish, tool_results
from tests.support.servers import call, say

PAY = {"ask": "Pay 7", "calls": {"name": "pay", "arguments": {"id": 7}}}


@pytest.fixture(autouse=True)
def _one_at_a_time(monkeypatch):
    monkeypatch.setattr(runner, "TRIALS_AT_ONCE", 1)


def failures(gpt):
    runner.work(comparison := runner.begin(gpt, [gpt.spec], 1))
    return [trial.failures for trial in comparison.trials.all()]


def compare(client, gpt, *kinds, repeats=1):
    form = {"architectures": kinds, "models": "scripted", "repeats": repeats, "go": "1"}
    address = client.post(f"/gpts/{gpt.pk}/checks/compare", form).headers["HX-Redirect"]
    return Comparison.objects.get(pk=address.rpartition("/")[2]), address


@pytest.mark.parametrize(
    ("text", "phrase", "expected"),
    [
        ("Within **45**  Days.", "45 days", True),
        ("It is 145 or 450 or 4.45 or 45.5", "45", False),
        ("It costs 45.00.", "45", True),
        ("可在 ４５ 天内退货", "45天", True),
    ],
)
def test_a_text_is_found_as_a_person_would_find_it(text, phrase, expected):
    assert grading.has(text, phrase) is expected


def test_a_check_causes_no_side_effect_and_gets_its_saved_reply(owner, model, api):
    functions = [function(api), function(api, "pay", "POST", confirm=False)]
    gpt = publish(owner, functions=functions, checks=[PAY | {"replies": {"pay": "Receipt 9"}}])
    model.will(call("order", id="7"), call("pay", id="7"), say("Paid"))
    assert failures(gpt) == [[]]
    assert tool_results(model)[-1] == "Receipt 9"
    assert [request.method for request in api.requests] == ["GET"]


def test_a_check_causes_no_side_effect_through_a_gpt_that_it_calls(owner, model, api):
    inner = publish(owner, functions=[function(api, "pay", "POST")])
    gpt = publish(owner, functions=[{"kind": "gpt", "name": "x", "gpt": inner.pk}], checks=[PAY])
    model.will(call("x", message="Pay"), call("pay", id="7"), say("Paid"), say("Paid"))
    assert failures(gpt) == [[]]
    assert not api.requests


def test_each_failure_says_what_did_not_hold(owner, model, api):
    checks = [
        PAY,
        {"ask": "Hi", "calls": [], "contains": "hello", "lacks": "paid", "cites": "a.txt"},
        {"ask": "And?", "before": [{"user": "Hi", "assistant": "Yo"}], "judge": "It is polite"},
    ]
    model.will(*[call("pay", id="8"), say("Paid")] * 2, say("No"))
    model.will(say(json.dumps({"reason": "It is curt.", "meets": False})))
    assert failures(publish(owner, functions=[function(api, "pay", "POST")], checks=checks)) == [
        ['It calls pay with {"id": "8"}.'],
        ["It lacks “hello”.", "It contains “paid”.", "It calls pay.", "It does not cite a.txt."],
        ["Model-judged: It is curt."],
    ]
    assert [m["content"] for m in model.asked[-2]["messages"][1:]] == ["Hi", "Yo", "And?"]


def test_compare_counts_calls_recommends_the_cheapest_and_applies_it(client, owner, model):
    knowledge = [document(owner, "a.txt", "Lamps: 45 days.").pk]
    gpt = publish(owner, knowledge=knowledge, checks=[{"ask": "=Lamps?", "contains": "45"}])
    form = {"architectures": ["single", "chain"], "models": "scripted", "repeats": 7}
    assert "21" in client.post(f"/gpts/{gpt.pk}/checks/compare", form).text
    assert not Comparison.objects.exists()
    model.routes["/v1/chat/completions"] = say("45 days")
    comparison, address = compare(client, gpt, "chain", "single", repeats=2)
    runner.work(comparison)
    scores = results.scores(comparison)
    assert [(s.passed, s.always, s.tokens) for s in scores] == [(100, 100, 240), (100, 100, 120)]
    page = client.get(address).text
    assert "Single call, scripted</strong> is the cheapest" in page
    assert "too few" in page
    assert "45 days" in client.get(f"{address}/1/0").text
    rows = list(csv.reader(io.StringIO(client.get(f"{address}/csv").text)))
    assert len(rows) == 5
    assert rows[1][2] == "'=Lamps?"
    client.post(f"{address}/1/apply")
    gpt.refresh_from_db()
    assert gpt.draft["architecture"]["kind"] == "single"
    assert gpt.draft["model"] == ""
    assert "Lamps?" not in client.get(f"/g/{gpt.pk}").text
    client.force_login(User.objects.create_user("stranger"))
    assert {client.get(address + end).status_code for end in ("", "/csv", "/1")} == {404}


def test_cancel_stops_the_runs_that_are_left(client, owner, model):
    gpt = publish(owner, checks=[{"ask": "Hi", "contains": "Hi"}])
    comparison, address = compare(client, gpt, "agent", repeats=5)
    model.will(say("Hi"), lambda _: client.post(f"{address}/cancel") and say("Hi"))
    runner.work(comparison)
    assert len(model.asked) == 2
    assert "stopped after 1 of 5" in client.get(address).text


def test_publish_shows_what_the_draft_breaks(client, owner, model):
    checks = [{"ask": "Greet", "contains": "Hello"}, {"ask": "Count", "contains": "3"}]
    gpt = publish(owner, checks=checks)
    with gpt.editing() as spec:
        spec.instructions = "Be rude"
    model.routes["/v1/chat/completions"] = lambda r: say("Go" if "rude" in str(r.json) else "Hello")
    client.post(f"/gpts/{gpt.pk}/checks/gate")
    runner.work(comparison := Comparison.objects.get())
    broken, both = client.get(f"/comparisons/{comparison.pk}").text.split("Both versions")
    assert "Greet" in broken
    assert "Count" not in broken
    assert "Count" in both


def test_an_answer_is_saved_as_a_check_with_its_turns_and_calls(client, owner, model, api):
    gpt = publish(owner, functions=[function(api)])
    model.will(say("Yo"), call("order", id="7"), say("In Lisbon"))
    chat = Chat.own(client, gpt)
    chat.ask("Hi")
    chat.ask("Where is 7?")
    address = f"/runs/{chat.run_id}/check"
    client.post(address, client.get(address).context["form"].initial | {"contains": "Lisbon"})
    gpt.refresh_from_db()
    assert Check(**gpt.draft["checks"][0]) == Check(
        ask="Where is 7?",
        before=[{"user": "Hi", "assistant": "Yo"}],
        calls={"name": "order", "arguments": {"id": "7"}},
        contains="Lisbon",
    )
    assert Run.objects.count() == 2
    client.post(address)
    gpt.refresh_from_db()
    assert gpt.draft["checks"][1] == gpt.draft["checks"][0] | {"contains": []}


@pytest.mark.parametrize(
    "data",
    [
        "question,contains\n退货期限是多少天？,四十五天\nHow long?,45 | days\n".encode(),
        "\ufeffT\n\n ASK ;Contains\r退货期限是多少天？;四十五天\r;\rHow long?;45 | days".encode(),
        "问题\t包含\n退货期限是多少天？\t四十五天\nHow long?\t45 | days\n".encode("utf-16"),
        "问题,包含1,包含2\n退货期限是多少天？,四十五天,\nHow long?,45,days\n".encode("gbk"),
    ],
)
def test_a_csv_is_read_however_people_save_it(client, owner, data):
    gpt = publish(owner)
    client.post(f"/gpts/{gpt.pk}/checks/upload", {"file": SimpleUploadedFile("c.csv", data)})
    gpt.refresh_from_db()
    found = [(check["ask"], check["contains"]) for check in gpt.draft["checks"]]
    assert found == [("退货期限是多少天？", ["四十五天"]), ("How long?", ["45", "days"])]


@pytest.mark.parametrize(
    ("data", "why"),
    [
        (b"question,contains\nA,1\nB,\n", "Row 3: Say at least"),
        (b"question,expected\nA,1\n", "“expected” is not one of"),
        (b"a,b\n1,2\n", "needs a header"),
        (b"question,contains\n", "no rows"),
    ],
)
def test_a_wrong_csv_is_refused_whole(data, why):
    with pytest.raises(ValidationError, match=why):
        csv_files.read(data)
