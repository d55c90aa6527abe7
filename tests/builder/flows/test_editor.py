import re

import pytest

from builder.gpts import diff
from builder.gpts.models import GPT
from tests.support.factories import function, publish
from tests.support.html_form import form_data

STEPS = [
    {"name": "pay", "kind": "call", "tool": "refund", "fill": True},
    {"name": "done", "kind": "reply", "text": "Your money is back."},
]


@pytest.fixture
def gpt(owner, api):
    architecture = {"kind": "chain", "steps": STEPS}
    return publish(owner, functions=[function(api, "refund", "POST")], architecture=architecture)


@pytest.fixture
def post(client, gpt):
    """Sends the form, with a third step that the first goes to if it fails."""

    def send(button, changes=None):
        address = f"/gpts/{gpt.pk}/flow"
        steps = [STEPS[0] | {"on_failure": "sorry"}, STEPS[1], STEPS[1] | {"name": "sorry"}]
        form = {f"{n}-{key}": value for n, step in enumerate(steps) for key, value in step.items()}
        form["was"] = [step["name"] for step in steps]
        form["fingerprint"] = re.search(r'fingerprint" value="(\w+)', client.get(address).text)[1]
        return client.post(address, form | {"button": button} | (changes or {})).text

    return send


def test_the_editor_offers_a_path_for_failure_and_saves_it(client, gpt, post):
    assert "Stop and say so" in client.get(f"/gpts/{gpt.pk}/flow").text
    assert "pay → sorry (if it fails)" in post("save")
    saved = GPT.objects.get().spec
    assert saved.architecture.steps[0].on_failure == "sorry"
    assert "If it fails: sorry" in str(list(diff.changes(gpt.spec, saved)))


def test_a_path_for_failure_follows_a_step_that_is_renamed(post):
    post("save", {"2-name": "regret"})
    assert GPT.objects.get().spec.architecture.steps[0].on_failure == "regret"


def test_a_path_for_failure_to_a_removed_step_is_not_saved(post):
    assert '<option value="sorry" selected>' in post("remove 2")
    assert "there is no step “sorry”" in post("save", {"was": ["pay", "done"]})


def test_a_step_loses_its_path_for_failure_with_a_kind_that_has_none(post):
    post("save", {"was": ["pay", "done"], "0-kind": "ask_user", "0-text": "Which order?"})
    first = GPT.objects.get().spec.architecture.steps[0]
    assert first.kind == "ask_user"
    assert first.on_failure == ""


def test_steps_that_were_stored_without_the_field_are_unchanged(client, gpt):
    for step in gpt.draft["architecture"]["steps"]:
        del step["on_failure"]
    gpt.save()
    assert not GPT.objects.get().has_unpublished_changes
    assert "If it fails or is denied" in client.get(f"/gpts/{gpt.pk}/flow").text


@pytest.mark.parametrize(
    ("kind", "labels"), [("code", {"yes", "no"}), ("machine", {"answer", "search_again"})]
)
def test_the_diagram_names_its_arrows(client, owner, kind, labels):
    gpt = GPT.objects.create(owner=owner, draft={"architecture": {"kind": kind}})
    page = client.get(f"/gpts/{gpt.pk}/edit").text
    texts = re.findall(r"<text[^>]*>\s*(\w+)", page)
    assert labels <= set(texts)


@pytest.mark.parametrize("kind", ["router", "machine"])
def test_a_flow_with_174_operations_is_light_and_is_edited_and_saved(client, owner, api, kind):
    functions = [
        function(api, f"conversations_operation_{number}", description="Does a thing. " * 8)
        for number in range(174)
    ]
    gpt = publish(owner, functions=functions, architecture={"kind": kind})
    address = f"/gpts/{gpt.pk}/flow"
    expected = gpt.spec.flow()
    choice = next(position for position, node in enumerate(expected) if node.kind == "choose")
    page = client.get(address)
    for button in (f"open {len(expected) - 1}", f"open {choice}", f"open {choice} 99", "open 50"):
        page = client.post(address, form_data(page.text) | {"button": button})
        assert len(page.content) < 300_000
    assert len(client.get(f"/gpts/{gpt.pk}/edit").content) < 400_000
    client.post(address, form_data(page.text) | {"50-argument-id": "7", "button": "save"})
    expected[50].arguments = {"id": "7"}
    assert GPT.objects.get().spec.architecture.steps == expected


def test_a_limit_that_is_too_high_is_refused_in_words(post):
    assert post("save", {"0-times": "9"}) == "“At most” takes a whole number up to 5."


def test_a_value_for_a_parameter_that_is_gone_is_not_dropped_unseen(client, gpt):
    with gpt.editing() as spec:
        spec.architecture.steps[0].arguments = {"amount": "5"}
    address = f"/gpts/{gpt.pk}/flow"
    page = client.post(address, form_data(client.get(address).text) | {"button": "save"}).text
    assert "refund has no parameter “amount”" in page
    assert form_data(page)["0-argument-amount"] == ["5"]
