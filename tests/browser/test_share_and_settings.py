import re
import threading

import pytest
from playwright.sync_api import expect

from tests.browser import steps
from tests.browser.audit import audit, fits_a_phone
from tests.browser.steps import press
from tests.support.servers import Reply, call, delta, stream


@pytest.fixture
def page(app, model_server, new_page):
    app.command("apikey", "bob")
    app.use(model_server).serve()
    steps.become_admin(page := new_page(has_touch=True), app)
    return page


def enter(field, text):
    field.fill(text)
    field.press("Enter")


def saved(page):
    return page.get_by_text(re.compile(r"^Saved\.?$"))


def expect_refusal(field, typed, words):
    expect(field).to_have_accessible_description(re.compile(words))
    expect(field).to_have_attribute("aria-invalid", "true")
    expect(field).to_have_value(typed)
    expect(saved(field.page)).to_have_count(0)


def saves_then_refuses(field, good, bad, words):
    enter(field, good)
    expect(saved(field.page)).to_be_visible()
    enter(field, bad)
    expect_refusal(field, bad, words)


def press_and_confirm(page, name, is_sure):
    """Presses a button that must ask first, and answers."""
    page.once("dialog", lambda asked: asked.accept() if is_sure else asked.dismiss())
    with page.expect_event("dialog"):
        press(page, name)


def test_share_names_links_folds_limits_refuses_by_the_field_and_asks_first(page, new_page):
    steps.create_gpt(page, "Desk")
    press(page, "Publish")
    dialog = page.get_by_role("dialog")
    choices = dialog.get_by_role("heading", level=3)
    expect(choices).to_have_text(["People with an account", "Anyone with a link"])
    press(page, "Create a link")
    expect(dialog.get_by_role("button", name="Copy").first).to_be_focused()
    address = dialog.get_by_label("Link", exact=True).input_value()
    name = dialog.get_by_label("Name of the link").first
    tokens = dialog.get_by_label("Tokens a day").first
    expect(name).to_have_value("Link 1")
    expect(tokens).to_be_hidden()

    dialog.get_by_text("Limits", exact=True).click()
    saves_then_refuses(tokens, "9,000", "-5", "0 or more")
    expect(dialog.locator("summary").first).to_contain_text("9,000 tokens a day")
    day = dialog.get_by_label("Last day")
    day.press("1")
    name.focus()
    expect_refusal(day, "", "whole date")
    username = dialog.get_by_label("Username")
    enter(username, "bbo")
    expect_refusal(username, "bbo", "Nobody has that username")
    enter(username, "bob")
    dialog.get_by_label("What bob may do").select_option("edit")
    expect(saved(page)).to_be_visible()
    audit(page)
    fits_a_phone(page)
    press(page, "Create another link")
    expect(dialog.get_by_label("Name of the link").last).to_have_value("Link 2")
    expect(tokens).to_have_value("-5")

    # Closing the dialog keeps a name that was still being typed.
    name.fill("Shop window")
    with page.expect_response("**/limits"):
        page.keyboard.press("Escape")
    press(page, "Share")
    expect(name).to_have_value("Shop window")
    expect(dialog.get_by_label("What bob may do")).to_have_value("edit")
    for button in ("Remove bob", "Revoke"):
        press_and_confirm(page, button, is_sure=False)
    rows = dialog.get_by_role("listitem")
    for button, left in (("Remove bob", 2), ("Revoke", 1), ("Revoke", 0)):
        expect(rows).to_have_count(left + 1)
        press_and_confirm(page, button, is_sure=True)
        expect(rows).to_have_count(left)
    expect(dialog.get_by_role("button", name="Create a link")).to_be_focused()
    assert new_page().goto(address).status == 404


def test_settings_say_saved_only_of_what_was_stored(page, app):
    page.goto(f"{app.url}/settings/people")
    budget = page.get_by_role("listitem").filter(has_text="bob").get_by_label("Tokens a day")
    saves_then_refuses(budget, "500", "5k", "whole number")
    page.context.set_offline(True)
    enter(budget, "600")
    expect_refusal(budget, "600", "cannot be reached")
    page.context.set_offline(False)
    budget.press("Enter")
    expect(saved(page)).to_be_visible()
    audit(page)
    fits_a_phone(page)
    page.reload()
    expect(budget).to_have_value("600")

    page.goto(f"{app.url}/settings/models")
    page.get_by_text("Edit", exact=True).click()
    saves_then_refuses(page.get_by_label("Context size"), "9000", "12", "1024 or more")
    expect(page.locator("summary").first).to_contain_text("9,000")

    page.goto(f"{app.url}/settings/network")
    enter(page.get_by_label("Host"), "two hosts")
    expect_refusal(page.get_by_label("Host"), "two hosts", "Give one host")

    page.goto(f"{app.url}/settings/tools")
    press(page, "Save")
    expect(saved(page)).to_be_visible()
    page.get_by_label("Search service").select_option("brave")
    page.get_by_label("API key").fill("typed-key")
    enter(page.get_by_label("Its address"), "not an address")
    expect_refusal(page.get_by_label("Its address"), "not an address", "http")
    expect(page.get_by_label("API key")).to_have_value("typed-key")


def test_a_wrong_key_is_never_ready_and_a_mistyped_name_is_corrected(app, model_server, new_page):
    def answer(request):
        if request.headers["authorization"] != "Bearer right":
            return Reply({"error": "Incorrect key"}, 401)
        if request.json["model"] != "scripted":
            return Reply({"error": "No such model"}, 404)
        return call("get_weather", city="Lisbon")

    model_server.routes["/v1/chat/completions"] = answer
    steps.become_admin(page := new_page(has_touch=True), app.serve())
    page.get_by_role("link", name="Another server").click()
    key, model = page.get_by_label("API key"), page.get_by_label("Model", exact=True)
    page.get_by_label("Base URL").fill(model_server.base_url)
    key.fill("wrong")
    model.fill("scriptd")
    press(page, "Save")
    expect_refusal(key, "wrong", "refused the API key")
    enter(key, "right")
    expect_refusal(model, "scriptd", "Did you mean “scripted”")
    expect(key).not_to_have_attribute("aria-invalid", "true")
    audit(page)
    fits_a_phone(page)
    press(page, "Save anyway")
    expect(page.get_by_text("scriptd has not answered")).to_be_visible()
    expect(page.get_by_text("is ready")).to_have_count(0)

    page.get_by_text("Edit", exact=True).click()
    name = page.get_by_label("Name at the server")
    enter(name, "scripte")
    expect_refusal(name, "scripte", "Did you mean")
    audit(page)
    fits_a_phone(page)
    enter(name, "scripted")
    row = page.get_by_role("listitem").filter(has_text="Default")
    expect(row).to_contain_text("The name is saved. It works")
    expect(row.locator("strong").first).to_have_text("scripted")


def test_an_unpublished_draft_is_previewed_as_a_visitor(page, model_server):
    steps.create_gpt(page, "Desk")
    editor = page.url
    page.goto(editor.replace("/edit", "/visitor"))
    gate = threading.Event()
    begun = [delta(reasoning_content="PRIVATE"), delta(content="Hello ")]
    model_server.will(stream(*begun, gate, delta(content="there"), delta("stop")))
    steps.send(page, "Hi")
    expect(steps.last_answer(page)).to_have_text("Hello")
    assert "PRIVATE" not in page.content()
    gate.set()
    steps.finished(page)
    expect(page.get_by_role("button", name="Save as check")).to_have_count(0)
    page.reload()
    expect(steps.last_answer(page)).to_have_text("Hello there")
    expect(page.get_by_label("Message", exact=True)).to_be_in_viewport(ratio=1)
    audit(page)
    fits_a_phone(page)
    page.get_by_role("link", name="Back to the editor").click()
    expect(page).to_have_url(editor)
