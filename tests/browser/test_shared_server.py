"""Sharing, versions, accounts and accessibility. The tests have one server between them."""

import zipfile
from dataclasses import dataclass

import pytest
from playwright.sync_api import expect

from tests.browser import steps, tour
from tests.browser.audit import audit, fits_a_phone
from tests.browser.steps import finished, last_answer, press, send
from tests.support.product import PASSWORD, App
from tests.support.servers import ModelServer, call, say

pytestmark = pytest.mark.slow


@dataclass
class Site:
    app: App
    model: ModelServer
    admin: dict
    gpt: str
    link: str


@pytest.fixture(scope="module")
def site(chromium, tmp_path_factory):
    app = App(tmp_path_factory.mktemp("site"))
    try:
        with ModelServer() as model, chromium.new_context() as context:
            steps.become_admin(context.new_page(), app.use(model).serve())
            yield Site(app, model, context.storage_state(), *tour.stock(app, model))
    finally:
        app.close()
    assert "Traceback" not in app.log, app.log


@pytest.fixture
def page(site, new_page):
    page = new_page(storage_state=site.admin, base_url=site.app.url, has_touch=True)
    page.on("dialog", lambda dialog: dialog.accept())
    return page


def more(page, name):
    press(page, "More")
    page.locator("#more").get_by_text(name).click()


def change(field, value):
    """For a field that saves itself."""
    with field.page.expect_response(lambda reply: reply.request.method == "POST") as saved:
        field.fill(value)
        field.blur()
    assert saved.value.ok


def tab_to(page, target):
    for _ in range(60):
        if target.evaluate("it => it.matches(':focus-visible')"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"Tab does not reach {target}")


def test_every_page_passes_axe_and_fits_a_phone(site, page):
    for _ in tour.walk(page, site.app, site.model, site.gpt, site.link):
        audit(page)
        fits_a_phone(page)


def test_a_named_person_finds_it_meets_their_budget_and_leaves(site, page, new_page):
    page.goto("/settings/people")
    press(page, "Invite someone")
    guest = new_page(base_url=site.app.url)
    steps.join(guest, page.get_by_label("Link", exact=True).input_value(), "guest")
    guest.goto("/explore")
    expect(guest.get_by_text("No GPT that you can use")).to_be_visible()
    page.goto(f"/gpts/{site.gpt}/edit")
    press(page, "Share")
    page.get_by_label("Username").fill("guest")
    press(page, "Add")
    expect(page.get_by_label("Remove guest")).to_be_visible()
    guest.get_by_label("Search GPTs").fill("brew")
    guest.get_by_role("link", name="Chat", exact=True).click()
    site.model.will(say("Steep it."))
    send(guest, "How?")
    finished(guest)
    assert guest.request.get(page.url).status == 404

    page.goto("/settings/people")
    row = page.get_by_role("listitem").filter(has_text="guest")
    expect(row).to_contain_text("120 tokens today")
    change(row.get_by_label("Tokens a day"), "100")
    asked = len(site.model.asked)
    send(guest, "And then?")
    expect(guest.get_by_text("You have used your tokens for today")).to_be_visible()
    assert len(site.model.asked) == asked

    guest.goto("/settings/account")
    with guest.expect_download() as download:
        guest.get_by_role("link", name="Export").click()
    with zipfile.ZipFile(download.value.path()) as archive:
        assert [b"Steep it." in archive.read(name) for name in archive.namelist()] == [True]
    guest.on("dialog", lambda dialog: dialog.accept())
    guest.get_by_label("Confirm that it is you").fill(PASSWORD)
    press(guest, "Delete")
    expect(guest.get_by_role("heading", name="Sign in")).to_be_visible()
    page.reload()
    expect(row).to_have_count(0)


def test_a_link_is_pinned_to_a_version_and_a_gpt_is_copied(site, page, new_page):
    page.goto("/")
    steps.create_gpt(page, "Desk", "Be brief.")
    press(page, "Publish")
    press(page, "Create a link")
    link = page.get_by_label("Link", exact=True).input_value()
    page.locator("#links").get_by_text("Limits", exact=True).click()
    with page.expect_response("**/limits"):
        page.get_by_label("Version", exact=True).select_option(label="Always use version 1")
    press(page, "Close")
    page.get_by_label("Name", exact=True).fill("Counter")
    page.get_by_label("Conversation starters").fill("Hello")
    press(page, "Publish")
    expect(page.get_by_text("Version 2 is published")).to_be_visible()
    (visitor := new_page()).goto(link)
    expect(visitor.locator("[property='og:title']")).to_have_attribute("content", "Desk")
    page.locator("#links").get_by_text("Limits", exact=True).click()
    change(page.get_by_label("Last day"), "2020-01-01")
    assert visitor.reload().status == 404
    press(page, "Close")

    more(page, "Versions")
    expect(page.locator("del")).to_have_text(["Desk"])
    expect(page.locator("ins")).to_have_text(["Counter", "Hello"])
    page.get_by_role("link", name="Version 1").click()
    press(page, "Restore as the draft")
    expect(page.get_by_label("Name", exact=True)).to_have_value("Desk")
    expect(page.locator("#state")).to_contain_text("Saved, not published")

    with page.expect_navigation():
        more(page, "Duplicate")
    expect(page.locator("#state")).to_contain_text("Draft saved")
    with page.expect_download() as download:
        more(page, "Export")
    assert download.value.suggested_filename.endswith(".gpt")
    page.goto("/bring")
    page.get_by_text("An export from GPTsmith").click()
    page.get_by_label(".gpt file").set_input_files(download.value.path())
    press(page, "Create the draft")
    expect(page.get_by_label("Instructions")).to_have_value("Be brief.")


def test_a_visitor_with_only_a_keyboard_gives_the_owner_a_check(site, page, new_page):
    (visitor := new_page()).goto(site.link)
    expect(visitor.get_by_text("The owner of this GPT can read")).to_be_visible()
    visitor.keyboard.type("Oolong?\n")
    expect(visitor.locator(".run.failed").get_by_role("alert")).to_be_visible()
    site.model.will(call("search_knowledge", query="oolong"), say("$5 and $10. **注意：**请 [1]"))
    tab_to(visitor, visitor.get_by_role("button", name="Retry"))
    visitor.keyboard.press("Enter")
    expect(last_answer(visitor).locator("strong")).to_have_text("注意：")
    expect(last_answer(visitor)).to_contain_text("$5 and $10.")
    tab_to(visitor, source := visitor.locator("button.source").first)
    visitor.keyboard.press("Enter")
    expect(visitor.get_by_role("dialog")).to_contain_text("95 °C")
    visitor.keyboard.press("Escape")
    expect(source).to_be_focused()
    tab_to(visitor, thumb := visitor.get_by_label("Bad answer"))
    visitor.keyboard.press("Space")
    expect(thumb).to_have_attribute("aria-pressed", "true")
    assert new_page().goto(visitor.url).status == 404

    page.goto(f"/gpts/{site.gpt}/insights")
    expect(page.get_by_text("Bad answer 1")).to_be_visible()
    tab_to(page, page.get_by_role("button", name="Save as check").first)
    page.keyboard.press("Enter")
    expect(page.get_by_text("The check is saved.")).to_be_visible()
    page.goto(f"/gpts/{site.gpt}/checks")
    expect(page.locator(".checks li").filter(has_text="Oolong?")).to_contain_text("model-judged")


def test_the_language_follows_the_browser_until_it_is_switched(site, new_page):
    page = new_page(locale="zh-CN", storage_state=site.admin)
    page.goto(f"{site.app.url}/g/{site.gpt}")
    expect(page.get_by_role("link", name="新对话").first).to_be_visible()
    page.keyboard.type("你好\n")
    expect(page.locator(".run.failed").get_by_role("alert")).to_contain_text("模型服务器")
    address = page.url
    press(page, "English")
    expect(page.get_by_role("link", name="New chat").first).to_be_visible()
    assert page.url == address
