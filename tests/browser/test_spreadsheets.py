"""A spreadsheet in the editor and the chat, with a real worker."""

from playwright.sync_api import expect

from tests.browser import steps
from tests.browser.audit import audit
from tests.support.servers import call, say
from tests.support.tables import ORDERS

SQL = "SELECT region, count(*) AS orders, sum(amount) AS amount FROM orders GROUP BY 1"


def test_a_spreadsheet_is_ticked_for_everyone_and_its_result_opens_as_a_table(
    app, model_server, new_page
):
    app.use(model_server).serve()
    page = new_page()
    steps.become_admin(page, app)
    steps.create_gpt(page, "Shop")
    steps.upload(page, "orders.csv", ORDERS.encode())
    steps.upload(page, "notes.txt", b"Some notes")
    expect(page.locator("#files [data-ready]")).to_have_count(2)
    tick = page.get_by_label("Everyone can count and list all rows")
    with page.expect_response("**/mark-table"):
        tick.check()
    page.reload()
    expect(tick).to_be_checked()

    model_server.will(call("query_table", sql=SQL), say("North has the most [1]."))
    steps.send(page, "Which region has the most orders?")
    expect(page.locator(".step.query_table")).to_contain_text("Look in a spreadsheet")
    page.locator(".step.query_table summary").click()
    expect(page.locator(".step.query_table").get_by_role("row", name="North 2")).to_be_visible()
    page.locator("button.source").click()
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_role("row", name="North 2 1200.7")).to_be_visible()
    expect(dialog).to_contain_text(SQL)
    audit(page)

    page.keyboard.press("Escape")
    page.locator("#file-options > summary").click()
    page.get_by_label("Let everyone who uses it open the files").check()
    expect(tick).to_be_hidden()


def test_a_tick_that_is_clicked_twice_ends_as_it_is_stored(app, model_server, new_page):
    app.use(model_server).serve()
    page = new_page()
    steps.become_admin(page, app)
    steps.create_gpt(page, "Shop")
    steps.upload(page, "orders.csv", ORDERS.encode())
    expect(page.locator("#files [data-ready]")).to_have_count(1)
    expect(page.locator("#files [hx-trigger^=every]")).to_have_count(0)
    tick = page.get_by_label("Everyone can count and list all rows")
    # The editor's own check for changes would mend the box some seconds later.
    page.route("**/stamp", lambda route: route.abort())
    held = []
    page.route("**/files?*", lambda route: route.continue_() if held else held.append(route))
    tick.click()
    while not held:
        page.wait_for_timeout(20)
    page.route("**/mark-table", lambda route: held.append(route))
    tick.click()
    while len(held) < 2:
        page.wait_for_timeout(20)
    # The list that the first click asked for replaces the box while the second is under way.
    listing, second_click = held
    listing.continue_()
    expect(tick).to_be_checked()
    second_click.continue_()
    expect(tick).not_to_be_checked(timeout=3000)
    page.reload()
    expect(tick).not_to_be_checked()
