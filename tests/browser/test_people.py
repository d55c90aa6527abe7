from playwright.sync_api import expect

from tests.browser import steps


def test_quick_changes_are_all_saved_and_an_older_tab_undoes_none(app, new_page):
    app.command("apikey", "bob")
    page = new_page()
    steps.become_admin(page, app.serve())
    older = page.context.new_page()
    for tab in (page, older):
        tab.goto(f"{app.url}/settings/people")
    bob, stale = (tab.get_by_role("listitem").filter(has_text="bob") for tab in (page, older))

    bob.get_by_label("Tokens a day").fill("500")
    bob.get_by_label("Active").click(delay=150)
    expect(bob.locator(".field", has_text="Active")).to_contain_text("Saved")

    stale.get_by_label("Admin").click()
    expect(stale.get_by_label("Active")).not_to_be_checked()
    expect(stale.get_by_label("Tokens a day")).to_have_value("500")
    page.reload()
    expect(bob.get_by_label("Admin")).to_be_checked()
    expect(bob.get_by_label("Active")).not_to_be_checked()
