"""What a person does in the browser."""

from playwright.sync_api import expect

from tests.support.product import PASSWORD

MINUTES = 60_000


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def become_admin(page, app):
    join(page, app.setup_link, "admin")


def with_built_in_model(app, new_page):
    """Serves the app, and returns the home page of an admin who has downloaded SmolLM2."""
    del app.env["GPTSMITH_MODELS"], app.env["HF_HUB_OFFLINE"]
    app.serve()
    page = new_page()
    become_admin(page, app)
    press(page, "Download 3.4 GB")
    ready = page.get_by_role("link", name="Build your first GPT")
    expect(ready.or_(page.locator(".notice.error"))).to_be_visible(timeout=60 * MINUTES)
    ready.click()
    return page


def join(page, invitation, username):
    page.goto(invitation)
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_label("Password confirmation").fill(PASSWORD)
    press(page, "Create account")


def create_gpt(page, name, instructions=""):
    press(page, "Create a GPT")
    page.get_by_label("Name", exact=True).fill(name)
    page.get_by_label("Instructions").fill(instructions)
    expect(page.locator("#welcome h2")).to_have_text(name)


def upload(page, name, data):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": data}
    page.locator("#drop input").set_input_files(file)


def start_function(page, name, description, method, url):
    press(page, "Add action")
    press(page, "Call a web address")
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Name", exact=True).fill(name)
    dialog.get_by_label("Description").fill(description)
    dialog.get_by_label("Method").select_option(method)
    dialog.get_by_label("URL", exact=True).fill(url)
    dialog.get_by_label("URL", exact=True).blur()
    return dialog


def send(page, text):
    page.get_by_label("Message", exact=True).fill(text)
    # After a click on a link, the box can be there before the script that makes Enter send.
    page.wait_for_load_state()
    page.keyboard.press("Enter")
    expect(page.locator(".question").last).to_have_text(text)


def last_answer(page):
    return page.locator(".run").last.locator(".answer")


def finished(page):
    expect(page.locator(".run").last.get_by_role("button", name="Retry")).to_be_visible()
