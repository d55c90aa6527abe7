"""No file that reaches the editor vanishes, and Publish speaks of those that are not ready."""

from io import BytesIO

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.browser import steps
from tests.browser.audit import audit, fits_a_phone
from tests.browser.steps import press

BRING = """(target, [type, name, text]) => {
  const data = new DataTransfer();
  data.items.add(new File([text], name));
  const options = { bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data };
  const Kind = type === "drop" ? DragEvent : ClipboardEvent;
  return !target.dispatchEvent(new Kind(type, options));
}"""


@pytest.fixture
def page(app, model_server, new_page):
    app.use(model_server).serve()
    page = new_page(has_touch=True)
    steps.become_admin(page, app)
    steps.create_gpt(page, "Shop")
    return page


def bring(target, name, text, how="drop"):
    is_handled = target.evaluate(BRING, [how, name, text])
    assert is_handled


def test_a_file_given_to_the_create_chat_becomes_knowledge_on_a_phone_too(page):
    page.set_viewport_size({"width": 390, "height": 844})
    page.get_by_role("radio", name="Create").check()
    box = page.locator(".creating textarea")
    bring(box, "dropped.txt", "Lamps")
    bring(box, "pasted.txt", "Shades", how="paste")
    chosen = {"name": "chosen.txt", "mimeType": "text/plain", "buffer": b"Bulbs"}
    page.get_by_label("Add files to Knowledge").set_input_files(chosen)
    bring(box, "empty.txt", "")
    bring(box, "broken.pdf", "%PDF-1.4 nothing")
    rows = page.locator("#learned li")
    expect(rows.filter(has_text="Added to Knowledge · Ready")).to_have_count(3)
    expect(rows.filter(has_text="empty.txt")).to_contain_text("The file is empty")
    expect(rows.filter(has_text="broken.pdf")).to_contain_text("damaged")
    expect(rows.first).to_be_visible()
    audit(page)
    fits_a_phone(page)

    page.get_by_role("radio", name="Preview").check()
    bring(page.locator("#chat:has(#attach)"), "attached.txt", "For one message")
    expect(page.locator("#attached")).to_contain_text("attached.txt")
    bring(page.locator("#state"), "elsewhere.txt", "Cords")
    expect(page.locator("#toast")).to_have_text("elsewhere.txt: Added to Knowledge")
    expect(page.locator("#file-list li")).to_have_count(5)


def test_publish_waits_for_an_upload_and_names_what_failed(page):
    held = []
    page.route("**/files/upload", lambda route: held.append(route))
    steps.upload(page, "slow.txt", b"Lamps")
    expect(page.locator("#state .saved")).to_be_hidden()
    press(page, "Publish")
    dialog = page.get_by_role("dialog")
    expect(dialog.get_by_role("listitem")).to_contain_text("slow.txt")
    audit(page)
    press(page, "Wait, then publish")
    held[0].continue_()
    expect(page.locator("#state")).to_contain_text("Version 1 is live")
    expect(page.locator("#files")).to_contain_text("Ready")
    page.unroute("**/files/upload")
    page.keyboard.press("Escape")

    steps.upload(page, "empty.txt", b"")
    steps.upload(page, "broken.pdf", b"%PDF-1.4 nothing")
    expect(page.locator("#files")).to_contain_text("damaged")
    press(page, "Publish")
    expect(dialog.get_by_role("listitem")).to_contain_text(["The file is empty", "damaged"])
    expect(dialog.get_by_role("button", name="Wait, then publish")).to_be_hidden()
    fits_a_phone(page)
    press(page, "Publish without them")
    expect(page.locator("#state")).to_contain_text("Version 2 is live")


def test_a_second_tab_follows_the_picture_and_the_files(page):
    other = page.context.new_page()
    other.goto(page.url)
    Image.new("RGB", (9, 9)).save(picture := BytesIO(), "PNG")
    file = {"name": "a.png", "mimeType": "image/png", "buffer": picture.getvalue()}
    page.get_by_label("Choose a picture").set_input_files(file)
    steps.upload(page, "prices.txt", b"Lamps")
    expect(other.locator("#avatar img")).to_be_visible()
    expect(other.locator("#files")).to_contain_text("prices.txt")
    press(other, "Remove the picture")
    press(other, "Remove prices.txt")
    expect(page.locator("#avatar")).to_have_text("S")
    expect(page.locator("#file-list")).to_have_count(0)
