"""The editor fits a screen and a phone, and needs no mouse."""

import pytest
from playwright.sync_api import expect

from tests.browser import steps
from tests.browser.audit import audit, fits_a_phone


@pytest.fixture
def start(app, model_server, new_page):
    def open_editor(**options):
        app.use(model_server).serve()
        page = new_page(viewport={"width": 1440, "height": 900}, **options)
        steps.become_admin(page, app)
        steps.press(page, "Create a GPT")
        expect(page.locator("#composer")).to_be_attached()
        return page

    return open_editor


def tab_to(page, target, key="Tab"):
    for _ in range(60):
        if target.evaluate("target => target === document.activeElement"):
            return
        page.keyboard.press(key)
    pytest.fail(f"{key} does not reach {target}")


def test_a_gpt_is_built_and_published_by_keyboard_alone(start):
    page = start()
    keyboard = page.keyboard
    expect(page.locator("section:has(#functions) h2")).to_be_in_viewport()

    def write(label, text):
        tab_to(page, page.get_by_label(label, exact=True))
        keyboard.type(text)

    def use(target, key="Enter", direction="Tab"):
        tab_to(page, target, direction)
        keyboard.press(key)

    write("Name", "Shop")
    write("Description", "Lamps")
    write("Instructions", "Be")
    instructions = page.get_by_label("Instructions")
    use(page.get_by_role("button", name="Full screen"))
    keyboard.type(" brief.")
    assert instructions.bounding_box()["height"] > 700
    expect(page.locator("#state .saved")).to_be_visible()
    keyboard.press("Escape")
    expect(instructions).to_be_focused()
    write("Conversation starters", "Hello?")
    with page.expect_file_chooser() as chooser:
        use(page.locator("#drop input"), "Space")
    chooser.value.set_files({"name": "a.txt", "mimeType": "text/plain", "buffer": b"Lamps"})
    expect(page.locator("#files")).to_contain_text("Ready")
    use(page.get_by_role("switch", name="Plan"), "Space")
    use(page.locator("#model-settings summary"))
    write("Temperature", "0.2")
    use(page.locator("#architecture summary"))
    use(page.locator("[name=architecture]:checked"), "ArrowUp")
    expect(page.locator("#architecture-summary")).to_contain_text("State machine")
    expect(page.locator("#limits-summary")).to_have_text("Not used with State machine")
    use(page.locator("#publish"), direction="Shift+Tab")
    expect(page.locator("#state")).to_contain_text("Version 1 is live")
    page.reload()
    expect(instructions).to_have_value("Be brief.")
    expect(page.get_by_role("switch", name="Plan")).to_be_checked()
    expect(page.locator("#model-summary")).to_contain_text("Temperature 0.2")

    page.once("dialog", lambda confirm: confirm.accept())
    use(page.get_by_role("button", name="More", exact=True))
    use(page.get_by_role("button", name="Delete this GPT"))
    expect(page.get_by_role("button", name="Create a GPT").last).to_be_visible()


def test_every_part_fits_a_phone(start):
    page = start(has_touch=True)
    steps.upload(page, "a.txt", b"Lamps")
    expect(page.locator("#files")).to_contain_text("Ready")
    for summary in page.locator(".configure summary").all():
        summary.click()
    audit(page)
    fits_a_phone(page)
    steps.press(page, "Full screen")
    fits_a_phone(page)
