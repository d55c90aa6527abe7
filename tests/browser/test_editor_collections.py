"""A builder attaches a collection and a whole site, and takes them away again."""

from playwright.sync_api import expect

from tests.browser import steps
from tests.browser.audit import audit, fits_a_phone
from tests.browser.steps import press


def test_a_collection_and_a_site_are_attached_in_every_open_editor(
    app, api, model_server, new_page
):
    app.use(model_server).serve()
    page = new_page(has_touch=True)
    steps.become_admin(page, app)
    page.goto(f"{app.url}/collections")
    press(page, "New collection")
    page.get_by_role("dialog").get_by_label("Name").fill("Handbook")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Handbook")).to_be_visible()
    page.goto(app.url)
    steps.create_gpt(page, "Shop")
    expect(page.locator("#file-options")).to_be_hidden()
    other = page.context.new_page()
    other.goto(page.url)

    page.bring_to_front()
    press(page, "Collection")
    page.get_by_role("dialog").get_by_label("Handbook").check()
    audit(page)
    press(page, "Add")
    expect(page.locator("#file-options")).to_be_visible()
    press(page, "Whole site")
    page.get_by_role("dialog").locator("[name=url]").fill(f"{api.url}/help/")
    press(page, "Add")
    rows = page.locator("#collection-list > li")
    expect(rows).to_contain_text(["Handbook", "/help"])
    expect(other.locator("#collection-list > li")).to_have_count(2)
    expect(page.get_by_text("Removed and replaced files")).to_be_hidden()
    audit(page)
    page.set_viewport_size({"width": 390, "height": 844})
    fits_a_phone(page)

    page.on("dialog", lambda question: question.accept())
    rows.last.get_by_role("button", name="Remove").click()
    expect(rows).to_have_count(1)
    press(page, "Remove Handbook")
    expect(page.locator("#collections")).to_be_hidden()
    expect(page.locator("#file-options")).to_be_hidden()
