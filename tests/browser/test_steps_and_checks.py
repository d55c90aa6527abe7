"""Editing steps, saving checks, publishing and versions. The tests have one server between them."""

import itertools
import json
from dataclasses import dataclass

import pytest
from playwright.sync_api import expect

from tests.browser import steps
from tests.browser.architecture_steps import architecture, edit_steps, open_imported
from tests.browser.audit import audit, fits_a_phone
from tests.browser.steps import finished, last_answer, press, send
from tests.support.factories import function
from tests.support.product import App
from tests.support.servers import ModelServer, Reply, call, say

CHAT = "/v1/chat/completions"


@dataclass
class Site:
    app: App
    model: ModelServer
    admin: dict


@pytest.fixture(scope="module")
def site(chromium, tmp_path_factory):
    app = App(tmp_path_factory.mktemp("site"))
    try:
        with ModelServer() as model, chromium.new_context() as context:
            steps.become_admin(context.new_page(), app.use(model).serve())
            yield Site(app, model, context.storage_state())
    finally:
        app.close()
    assert "Traceback" not in app.log, app.log


@pytest.fixture
def page(site, new_page):
    site.model.script.clear()
    site.model.routes[CHAT] = site.model.next_reply
    return new_page(storage_state=site.admin, has_touch=True)


def field(page, name):
    return page.locator(f"#flow-form [name='{name}']")


def retype(page, position, name):
    field(page, f"{position}-name").fill("")
    field(page, f"{position}-name").press_sequentially(name)
    page.keyboard.press("Tab")


def test_references_and_arrows_follow_steps_that_are_renamed(site, page):
    flow = [
        {"name": "a", "kind": "ask", "text": "a ab", "fields": {"id": "x"}, "on_failure": "sorry"},
        {"name": "ab", "kind": "search", "text": "{{a.id}}", "next": "pick"},
        {
            "name": "pick",
            "kind": "choose",
            "text": "{{a}} {{ ab }}",
            "options": [{"name": "a", "to": "sorry"}, {"name": "b", "to": "ab", "times": 1}],
            "default": "a",
        },
        {"name": "sorry", "kind": "reply", "text": "{{ab}}"},
    ]
    open_imported(page, site.app, architecture={"kind": "machine", "steps": flow})
    dialog = edit_steps(page)
    retype(page, 0, "ab")
    # The form is drawn again while two steps have one name, and again while one has none.
    press(page, "Save")
    expect(dialog.get_by_role("alert")).to_contain_text("that name is taken")
    retype(page, 1, "")
    press(page, "Save")
    expect(dialog.get_by_role("alert")).to_contain_text("a name has 1 to")
    retype(page, 1, "a")
    expect(field(page, "2-text")).to_have_value("{{ab}} {{ a }}")
    field(page, "3-text").fill("{{a}}, {{ab.id}}")
    retype(page, 3, "抱歉")
    field(page, "2-name").press("End")
    field(page, "2-name").press_sequentially("_one\n")
    expect(dialog.get_by_role("img", name="a → pick_one")).to_be_visible()
    audit(page)
    press(page, "Save")
    expect(dialog).to_be_hidden()

    edit_steps(page)
    saved = {
        "0-name": "ab",
        "0-text": "a ab",
        "0-on_failure": "抱歉",
        "1-text": "{{ab.id}}",
        "1-next": "pick_one",
        "2-text": "{{ab}} {{ a }}",
        "2-default": "a",
        "3-text": "{{a}}, {{ab.id}}",
    }
    for name, value in saved.items():
        expect(field(page, name)).to_have_value(value)
    expect(field(page, "2-option-to").first).to_have_value("抱歉")
    expect(field(page, "2-option-to").last).to_have_value("a")
    fits_a_phone(page)


def test_the_steps_of_174_actions_are_light_and_are_edited(site, page, api):
    functions = [function(api, f"operation_{number}") for number in range(174)]
    open_imported(page, site.app, architecture={"kind": "router"}, functions=functions)
    with page.expect_response("**/flow") as opened:
        dialog = edit_steps(page)
    assert len(opened.value.body()) < 300_000
    dialog.get_by_role("button", name="operation_150 ").press("Enter")
    expect(dialog.get_by_label("Name", exact=True)).to_be_focused()
    expect(dialog.get_by_label("Name", exact=True)).to_be_in_viewport()
    retype(page, 152, "find_order")
    dialog.get_by_label("id", exact=True).fill("7")
    dialog.get_by_label("If it fails or is denied").select_option("answer")
    expect(dialog.get_by_role("img", name="(if it fails)")).to_be_attached()
    fits_a_phone(page)
    press(page, "Save")
    expect(dialog).to_be_hidden()
    api.routes["/orders/7"] = Reply(b"In Lisbon")
    site.model.will(say('{"choice": "operation_150"}'), say("It is on its way."))
    send(page, "Where is it?")
    expect(last_answer(page)).to_have_text("It is on its way.")
    assert "In Lisbon" in site.model.asked[-1]["messages"][-1]["content"]


def test_an_unused_action_is_named_and_the_state_machine_calls_it(site, page, api):
    refund = function(api, "refund", "POST")
    open_imported(page, site.app, architecture={"kind": "single"}, functions=[refund])
    notice = page.locator("#unused .unused")
    expect(notice).to_contain_text("With Single call, this GPT never uses: refund")
    audit(page)
    notice.get_by_role("button", name="Switch to Router").click()
    expect(page.locator(".unused")).to_have_count(0)
    page.reload()
    expect(architecture(page, "router")).to_be_checked()

    architecture(page, "machine").check()
    expect(page.locator("#flow")).to_contain_text("judge")
    replies = ['{"choice": "refund"}', '{"id": "7"}', '{"choice": "answer"}', "Refunded."]
    site.model.will(*map(say, replies))
    send(page, "Refund order 7")
    expect(page.get_by_role("button", name="Allow", exact=True)).to_be_visible()
    assert not api.requests
    press(page, "Allow")
    expect(last_answer(page)).to_have_text("Refunded.")
    assert [request.path for request in api.requests] == ["/orders/7"]


def test_answers_are_saved_as_checks_which_publish_reports_on(site, page, api):
    api.routes["/orders/7"] = Reply(b"Lost\nin the post")
    open_imported(page, site.app, functions=[function(api, "look up", confirm=True)])
    dialog = page.get_by_role("dialog")
    site.model.will(say("You have 45 days."), call("look_up", id="7"), say("It is lost."))
    send(page, "How long?")
    finished(page)
    press(page, "Save as check")
    expect(dialog.get_by_label("A right answer")).to_have_value("You have 45 days.")
    expect(dialog.get_by_label("The answer contains")).to_have_value("45")
    press(page, "Save")
    expect(dialog).to_be_hidden()
    send(page, "Where is 7?")
    press(page, "Allow")
    finished(page)
    press(page, "Save as check")
    press(page, "Save")
    expect(dialog).to_be_hidden()

    site.model.routes[CHAT] = Reply({"error": {"message": "Out of order"}}, 400)
    press(page, "Publish")
    press(page, "Run the checks")
    expect(dialog).to_contain_text("Nothing was checked")
    expect(dialog).to_contain_text("Out of order")
    audit(page)

    def reply(request):
        last = request.json["messages"][-1]
        if "response_format" in request.json:
            return say(json.dumps({"reason": "The same.", "meets": True}))
        if last["content"] == "Where is 7?":
            return call("look_up", id="7")
        return say("Forty-five days.")

    site.model.routes[CHAT] = reply
    press(page, "Run the checks again")
    expect(dialog).to_contain_text("The draft passes every check.")
    results = [asked["messages"][-1] for asked in site.model.asked[-10:]]
    assert [each["content"] for each in results if each["role"] == "tool"][
        -1
    ] == "Lost\nin the post"
    assert len(api.requests) == 1


def test_checks_come_from_a_csv_and_no_dot_of_their_chart_covers_a_label(site, page):
    address = open_imported(page, site.app)
    page.goto(f"{address}/checks")
    expect(page.get_by_text("No checks yet")).to_be_visible()
    data = 'question,contains\r\n"第一行\nSecond line","Hello\nthere"\r\n'.encode("utf-8-sig")
    page.get_by_label("From a CSV").set_input_files(
        {"name": "checks.csv", "mimeType": "text/csv", "buffer": data}
    )
    expect(page.locator(".checks .badge")).to_have_text(["contains Hello", "contains there"])
    with page.expect_download() as download:
        page.get_by_role("link", name="Download these checks").click()
    assert '"第一行\nSecond line"' in download.value.path().read_text("utf-8")

    site.model.routes[CHAT] = say("Hello there")
    for box in page.locator("[name=architectures]").all():
        box.check()
    page.get_by_label("Tries of each check").fill("1")
    press(page, "Compare")
    expect(page.locator(".notice.success")).to_be_visible()
    for width in (1440, 390):
        page.set_viewport_size({"width": width, "height": 900})
        labels = [each.bounding_box() for each in page.locator(".plot text").all()]
        dots = [each.bounding_box() for each in page.locator(".plot circle").all()]
        assert len(dots) == 12
        pairs = [*itertools.product(labels, dots), *itertools.combinations(labels, 2)]
        assert not [pair for pair in pairs if overlap(*pair)]
        assert all(0 <= label["x"] <= width - label["width"] for label in labels)


def overlap(one, other):
    return all(
        one[start] < other[start] + other[size] and other[start] < one[start] + one[size]
        for start, size in (("x", "width"), ("y", "height"))
    )


def test_a_version_shows_the_new_copy_of_a_file(site, page):
    (site.app.folder / "prices.txt").write_text("Lamps cost 10")
    address = open_imported(page, site.app, knowledge=["prices.txt"])
    with page.expect_response("**/files/upload"):
        steps.upload(page, "prices.txt", b"Lamps cost 20")
    page.goto(f"{address}/versions")
    expect(page.locator(".diff del")).to_contain_text("prices.txt (earlier copy")
    expect(page.locator(".diff ins")).to_contain_text("prices.txt (new copy")
