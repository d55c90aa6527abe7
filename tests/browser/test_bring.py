from playwright.sync_api import expect

from tests.browser import steps

SCHEMA = """
openapi: 3.1.0
info: {title: Orders}
servers: [{url: "https://shop.example"}]
paths: {/orders: {get: {operationId: orders}}}
"""


def test_a_custom_gpt_is_brought_exported_and_imported(app, model_server, new_page):
    app.use(model_server).serve()
    page = new_page()
    steps.become_admin(page, app)
    page.goto(f"{app.url}/bring")
    page.get_by_text("A custom GPT from ChatGPT").click()
    form = page.get_by_role("form", name="A custom GPT")
    form.get_by_label("Name").fill("Lamp shop")
    form.get_by_label("Instructions").fill("Be brief.")
    file = {"name": "退货.txt", "mimeType": "text/plain", "buffer": b"Returns take 45 days"}
    form.get_by_label("Knowledge files").set_input_files([file] * 101)
    form.get_by_role("button", name="Create the draft").click()
    expect(form.get_by_role("alert")).to_contain_text("Up to 100 files can be sent at once")
    form.get_by_label("Knowledge files").set_input_files(file)
    form.get_by_label("Actions schema").fill("a: [")
    form.get_by_role("button", name="Create the draft").click()
    expect(form.get_by_role("alert")).to_contain_text("not valid YAML")
    form.get_by_label("Actions schema").fill(SCHEMA)
    form.get_by_role("button", name="Create the draft").click()
    expect(page.locator("#files")).to_contain_text("退货.txt")

    first = page.url
    exported = page.request.get(first.replace("/edit", "/export"))
    assert "Lamp shop.gpt" in exported.headers["content-disposition"]
    page.goto(f"{app.url}/bring")
    page.get_by_text("An export from GPTsmith").click()
    file = {"name": "a.gpt", "mimeType": "application/zip", "buffer": exported.body()}
    page.get_by_label(".gpt file").set_input_files(file)
    steps.press(page, "Create the draft")
    expect(page.locator("#files")).to_contain_text("退货.txt")
    expect(page.get_by_label("Instructions")).to_have_value("Be brief.")
    assert page.url != first
