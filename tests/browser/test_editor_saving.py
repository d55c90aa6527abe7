"""The editor's form loses nothing and claims nothing, whoever else changes the draft."""

import threading

import pytest
from playwright.sync_api import expect

from tests.browser import steps
from tests.browser.audit import audit
from tests.browser.steps import finished, press, send
from tests.support.servers import Reply, say_json


@pytest.fixture
def page(app, model_server, new_page):
    app.use(model_server).serve()
    page = new_page(viewport={"width": 1440, "height": 900})
    steps.become_admin(page, app)
    steps.create_gpt(page, "Shop")
    return page


def field(page, label):
    return page.get_by_label(label, exact=True)


def saved(page):
    expect(page.locator("#state .saved")).to_be_visible()


def held(gate, reply):
    return Reply((gate, *reply.body), headers=reply.headers)


def test_typing_while_create_works_keeps_both_sides_changes(page, model_server):
    field(page, "Instructions").fill("Be brief.")
    gate = threading.Event()
    changes = {"name": "Returns desk", "starters": ["How long?"], "tools": ["browse"]}
    model_server.will(held(gate, say_json(**changes, reply="Done.")))
    press(page, "Create")
    expect(page.locator(".creating")).to_be_visible()
    send(page, "Make it about returns")
    # The change must arrive without the Create chat's card.
    press(page, "Preview")
    page.locator("#limit-settings summary").click()
    description = field(page, "Description")
    description.press_sequentially("Lamps shades")
    for _ in "shades":
        description.press("ArrowLeft")
    gate.set()
    page.keyboard.type("and ", delay=100)
    expect(field(page, "Name")).to_have_value("Returns desk")
    page.keyboard.type("their ")
    expect(field(page, "Step limit")).to_be_visible()
    saved(page)
    page.reload()
    expect(description).to_have_value("Lamps and their shades")
    expect(field(page, "Name")).to_have_value("Returns desk")
    expect(field(page, "Conversation starters")).to_have_value("How long?")
    expect(page.get_by_role("switch", name="Browse")).to_be_checked()


def test_a_conflict_is_named_and_either_side_can_be_kept(page):
    other = page.context.new_page()
    other.goto(page.url)
    # This tab hears nothing until it saves.
    page.route("**/stamp", lambda route: route.abort())
    for label in ("Instructions", "Description"):
        field(other, label).fill(f"Their {label}")
    other.get_by_role("switch", name="Plan").check()
    saved(other)
    page.context.set_offline(True)
    for label in ("Instructions", "Description", "Name"):
        field(page, label).fill(f"My {label}")
    expect(page.locator("#unsaved")).to_contain_text("cannot be reached")
    page.context.set_offline(False)
    conflict = page.locator("[data-conflict=instructions]")
    expect(conflict).to_contain_text("Their Instructions")
    expect(field(page, "Instructions")).to_have_value("My Instructions")
    expect(page.get_by_role("switch", name="Plan")).to_be_checked()
    expect(field(other, "Name")).to_have_value("My Name")
    expect(page.locator("#state .saved")).to_be_hidden()
    audit(page)
    press(page, "Publish")
    expect(page.locator("#toast")).to_contain_text("Description, Instructions")
    conflict.get_by_role("button", name="Keep mine").click()
    expect(field(other, "Instructions")).to_have_value("My Instructions")
    expect(conflict).to_have_count(0)
    press(page, "Use the other")
    expect(field(page, "Description")).to_have_value("Their Description")
    saved(page)


def test_a_lost_reply_is_no_conflict_and_an_invalid_field_stops_no_other(page):
    def lose_reply(route):
        route.fetch()
        route.abort()

    page.route("**/save", lose_reply)
    field(page, "Instructions").fill("One")
    expect(page.locator("#state .not-saved")).to_be_visible()
    field(page, "Instructions").fill("One, two")
    page.unroute("**/save")
    saved(page)

    page.locator("#model-settings summary").click()
    field(page, "Temperature").fill("warm")
    field(page, "Description").fill("Lamps")
    expect(page.locator("#welcome")).to_contain_text("Lamps")
    expect(page.locator("#unsaved")).to_contain_text("Not saved: Temperature")
    expect(page.locator("#state .saved")).to_be_hidden()
    page.locator("#model-settings summary").click()
    press(page, "Publish")
    expect(field(page, "Temperature")).to_be_focused()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.type("0.3")
    saved(page)
    page.reload()
    expect(field(page, "Instructions")).to_have_value("One, two")
    expect(page.locator("#model-summary")).to_contain_text("Temperature 0.3")


def test_a_refused_setting_is_named_and_a_preview_waits_for_the_save(page, model_server):
    page.locator("#model-settings summary").click()
    field(page, "Reasoning effort").select_option("high")
    model_server.will(Reply({"error": {"message": '"llama" does not support thinking'}}, 400))
    send(page, "Hello")
    finished(page)
    expect(page.locator(".run")).to_contain_text("does not accept Reasoning effort")

    with page.context.expect_page() as opened:
        # In one step, so that no save can come between the typing and the click.
        field(page, "Name").evaluate("""(name) => {
            name.value = "Just typed";
            name.dispatchEvent(new Event("input", { bubbles: true }));
            document.getElementById("as-visitor").click();
        }""")
    expect(opened.value.get_by_role("heading", name="Just typed").first).to_be_visible()
