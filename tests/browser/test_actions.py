from playwright.sync_api import expect

from tests.browser import steps
from tests.browser.steps import finished, last_answer, press, send
from tests.support.oauth_server import CLIENT_SECRET
from tests.support.servers import Reply, call, say

KEY = "shop-key-9876543210"
SCHEMA = """
openapi: 3.1.0
info: {title: Lamp shop, version: v1}
servers: [{url: "%s"}]
components: {securitySchemes: {key: {type: apiKey, in: header, name: X-Key}}}
paths:
  /orders/{id}:
    get: {operationId: getOrder}
    delete: {operationId: deleteOrder}
  /refunds:
    post:
      operationId: refund
      x-openai-isConsequential: true
      requestBody:
        content: {application/json: {schema: {properties: {order: {type: integer}}}}}
"""


def test_an_actions_schema_is_pasted_and_its_key_is_seen_nowhere(app, model_server, api, new_page):
    api.routes["/orders/7"] = api.routes["/refunds"] = lambda request: Reply(request.headers)
    app.use(model_server).serve()
    page = new_page()
    steps.become_admin(page, app)
    steps.create_gpt(page, "Lamp shop")
    press(page, "Add action")
    press(page, "Paste an OpenAPI schema")
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Schema").fill(SCHEMA % api.url)
    expect(dialog.get_by_label("Key's name")).to_have_value("X-Key")
    dialog.get_by_label("Secret").fill(KEY)
    dialog.get_by_role("checkbox", name="deleteOrder").uncheck()
    press(page, "Test getOrder")
    dialog.get_by_label("id *").fill("7")
    page.keyboard.press("Enter")
    expect(dialog.locator(".outcome")).to_contain_text('"x-key": "[redacted]"')
    press(page, "Save")
    expect(page.locator("#functions")).to_contain_text("2 operations")
    press(page, "Publish")
    press(page, "Create a link")

    visitor, seen = new_page(), []
    visitor.goto(page.get_by_label("Link", exact=True).input_value())
    model_server.will(call("refund", order=7), say("Refunded."))
    send(visitor, "Refund order 7")
    expect(visitor.locator(".ask button")).to_have_text(["Allow", "Deny"])
    press(visitor, "Allow")
    finished(visitor)
    assert api.requests[-1].json == {"order": 7}
    assert api.requests[-1].headers["x-key"] == KEY
    page.reload()
    press(page, "Edit")
    expect(dialog.get_by_role("checkbox", name="deleteOrder")).not_to_be_checked()
    seen += [page.content(), visitor.content(), app.log, str(model_server.requests)]
    seen += [str(app.stored)]
    assert not any(KEY in text for text in seen)


def test_a_curl_command_becomes_a_function_that_people_sign_in_to(
    app, model_server, provider, new_page
):
    app.use(model_server).serve()
    page = new_page()
    steps.become_admin(page, app)
    steps.create_gpt(page, "Lamp shop")
    press(page, "Add action")
    press(page, "Call a web address")
    dialog = page.get_by_role("dialog")
    dialog.get_by_text("Fill in from a curl command").click()
    dialog.get_by_label("curl command").fill(f"curl {provider.url}/me?lang=en")
    press(page, "Fill in")
    dialog.get_by_label("Who decides").select_option(label="The model decides")
    expect(dialog.get_by_label("Value for Test")).to_have_value("en")
    dialog.get_by_label("Authentication").select_option("oauth")
    for label, name in {
        "Client ID": "client_id",
        "Authorization URL": "authorization_url",
        "Token URL": "token_url",
    }.items():
        dialog.get_by_label(label).fill(provider.auth[name])
    dialog.get_by_label("Secret").fill(CLIENT_SECRET)
    press(page, "Save")
    expect(dialog).to_be_hidden()
    model_server.will(call("get_me", lang="zh"), say("It is you."))
    send(page, "Who am I?")
    page.locator(".ask").get_by_role("link", name="Sign in").click()
    expect(last_answer(page)).to_have_text("It is you.")
    press(page, "About you")
    expect(dialog.get_by_role("button", name="Sign out")).to_be_visible()


def test_an_admin_opens_a_host_and_a_builder_sees_what_a_new_schema_changed(
    app, model_server, api, new_page
):
    app.use(model_server).serve()
    page = new_page()
    steps.become_admin(page, app)
    steps.create_gpt(page, "Lamp shop")
    press(page, "Add action")
    press(page, "Paste an OpenAPI schema")
    dialog, schema = page.get_by_role("dialog"), SCHEMA % api.url
    dialog.get_by_label("Schema").fill(schema)
    dialog.get_by_role("checkbox", name="deleteOrder").uncheck()
    dialog.get_by_label("Secret").fill(KEY)
    press(page, "Save")
    expect(dialog).to_be_hidden()
    press(page, "Edit")
    newer = schema.replace("getOrder}", "getOrder, summary: One order}").replace("refund", "pay")
    dialog.get_by_label("Schema").fill(newer)
    expect(dialog.get_by_role("status")).to_contain_text("New, and not ticked: pay")
    press(page, "Save")
    expect(page.locator("#functions")).to_contain_text("1 operation")

    page.goto(f"{app.url}/settings/network")
    page.get_by_label("Host").fill("crm.internal")
    press(page, "Allow")
    who, browse = page.get_by_label("Who may use crm.internal"), page.get_by_label("Browse")
    expect(who).to_have_value("off")
    with page.expect_response("**/settings/network/*"):
        who.select_option(label="Everyone's actions and knowledge")
    with page.expect_response("**/settings/network/*"):
        browse.check()
    page.goto(page.url)
    expect(who).to_have_value("on")
    expect(browse).to_be_checked()
