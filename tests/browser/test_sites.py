import threading

import pytest
from playwright.sync_api import expect

from tests.browser import steps
from tests.browser.audit import audit, fits_a_phone
from tests.browser.steps import press
from tests.support.servers import Reply
from tests.support.sites import WebSite, html


@pytest.fixture
def help_centre():
    """Three pages with text, and one that is empty without scripts."""
    with WebSite() as site:
        links = ["/help/returns", "/help/hours", "/help/%E8%AE%A2%E5%8D%95"]
        site.routes = {
            "/help/": html("Help", "We sell lamps, and answer questions about them here.", links),
            links[0]: html("Returns", "Returns take 45 days, and the postage is on us."),
            links[1]: html("Hours", "The shop opens at nine, and closes at five."),
            links[2]: '<html><body><div id="app"></div><script src="a.js"></script></body></html>',
        }
        yield site


def add_site(page, url):
    page.get_by_label("Address of a site or a sitemap").fill(url)
    press(page, "Add")


def test_a_site_is_read_from_its_address_and_a_failed_page_is_named(
    app, model_server, new_page, help_centre
):
    app.use(model_server).serve()
    page = new_page(has_touch=True)
    steps.become_admin(page, app)
    page.goto(f"{app.url}/collections")
    press(page, "New collection")
    page.get_by_label("Name", exact=True).fill("Help centre")
    page.keyboard.press("Enter")
    press(page, "Add a site")
    add_site(page, "not an address")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("Give a web address")
    add_site(page, f"{help_centre.url}/help/")
    sites = page.locator(".sites")
    expect(sites).to_contain_text("3 pages, updated just now")
    expect(sites).to_contain_text("3 added")
    expect(page.locator("#file-rows")).to_contain_text("Returns")
    expect(sites.locator("[hx-trigger^=every]")).to_have_count(0)
    audit(page)
    fits_a_phone(page)

    press(page, "1 page failed")
    expect(dialog.get_by_role("listitem")).to_contain_text("/help/订单")
    expect(dialog.get_by_role("listitem")).to_contain_text("empty without JavaScript")
    audit(page)
    fits_a_phone(page)
    page.keyboard.press("Escape")

    help_centre.routes = {"/help/": Reply(status=401)}
    press(page, "Refresh now")
    expect(sites).to_contain_text("The last refresh failed")
    expect(sites).to_contain_text("The pages from before still answer")

    second_tab = page.context.new_page()
    second_tab.goto(page.url)
    page.once("dialog", lambda confirm: confirm.accept())
    sites.get_by_role("button", name="Remove").click()
    expect(sites).to_be_hidden()
    expect(page.locator("#file-rows")).not_to_contain_text("Returns")
    press(second_tab, "Refresh now")
    expect(second_tab.locator(".sites")).to_be_hidden()


def test_stop_takes_a_slow_click_while_a_gpts_site_is_polled(
    app, model_server, new_page, help_centre
):
    release = threading.Event()
    help_centre.routes["/help/hours"] = Reply((release,))
    app.use(model_server).serve()
    page = new_page()
    steps.become_admin(page, app)
    steps.create_gpt(page, "Lamp shop")
    press(page, "Whole site")
    add_site(page, f"{help_centre.url}/help/")
    sites = page.locator(".sites")
    expect(sites.get_by_role("progressbar")).to_be_visible()
    sites.get_by_role("button", name="Stop").hover()
    page.mouse.down()
    for _poll in range(2):
        page.wait_for_event("requestfinished", lambda request: "shown=" in request.url)
    page.mouse.up()
    expect(sites).to_contain_text("Reading was stopped")
    expect(sites.get_by_role("button", name="Refresh now")).to_be_focused()

    page.mouse.down()
    page.mouse.up()
    expect(sites.get_by_role("button", name="Stop")).to_be_visible()
    sites.get_by_role("button", name="Stop").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    help_centre.routes["/help/hours"] = html("Hours", "Nine to five.")
    release.set()
    expect(sites).to_contain_text("pages, updated just now")


def test_a_second_tab_saves_only_the_settings_that_it_changed(
    app, model_server, new_page, help_centre
):
    app.use(model_server).serve()
    page = new_page()
    steps.become_admin(page, app)
    steps.create_gpt(page, "Lamp shop")
    press(page, "Whole site")
    add_site(page, f"{help_centre.url}/help/")
    expect(page.locator(".sites")).to_contain_text("3 pages, updated")
    second_tab = page.context.new_page()
    second_tab.goto(page.url)
    for tab in (second_tab, page):
        tab.locator(".sites").get_by_role("button", name="Settings").click()
    page.get_by_label("Leave out these paths").fill("/hours, /arkive")
    press(page, "Save")
    expect(page.locator(".sites")).to_contain_text("check how they are spelt: /arkive")
    second_tab.get_by_label("Look for changes").select_option("weekly")
    press(second_tab, "Save")
    expect(second_tab.get_by_role("dialog")).to_be_hidden()
    page.locator(".sites").get_by_role("button", name="Settings").click()
    expect(page.get_by_label("Look for changes")).to_have_value("weekly")
    expect(page.get_by_label("Leave out these paths")).to_have_value("/hours\n/arkive")
