"""A hosted MCP server, made with the official SDK, from its address to a visitor's answer."""

from playwright.sync_api import expect

from tests.browser import steps
from tests.browser.steps import last_answer, press, send
from tests.support.factories import tool_results
from tests.support.hosted_mcp import HostedMcp, Issuer, serve_with_sdk
from tests.support.servers import Reply, call, say


def open_new_server(page, app):
    """Opens the dialog of a new MCP server in a new GPT, and gives it."""
    steps.become_admin(page, app)
    steps.create_gpt(page, "Lamp shop")
    press(page, "Add action")
    press(page, "Connect an MCP server")
    return page.get_by_role("dialog")


def agree(page, name):
    page.wait_for_url("**/login?*")
    page.get_by_label("Name").fill(name)
    press(page, "Agree")


def test_a_builder_and_a_visitor_each_sign_in_with_only_an_address(
    app, model_server, asgi, new_page
):
    url, accounts = serve_with_sdk(asgi)
    page = new_page()
    dialog = open_new_server(page, app.use(model_server).serve())
    dialog.get_by_label("Server URL").fill(url)
    expect(dialog.get_by_role("button", name="Save and sign in")).to_be_hidden()
    press(page, "List tools")
    expect(dialog.get_by_label("Authentication")).to_have_value("oauth")
    expect(dialog.get_by_label("Client ID")).to_be_hidden()
    press(page, "Save and sign in")
    agree(page, "Ann")
    dialog.get_by_role("checkbox", name="refund").first.uncheck()
    dialog.get_by_text("Sign-in settings").click()
    expect(dialog.get_by_label("Client ID")).to_be_visible()
    press(page, "Save")
    expect(page.locator("#functions")).to_contain_text("1 tool")
    assert "open=" not in page.url
    model_server.will(call("who"), say("You are Ann."))
    send(page, "Who am I?")
    expect(last_answer(page)).to_have_text("You are Ann.")
    assert tool_results(model_server) == ["This is Ann"]
    press(page, "Publish")
    press(page, "Create a link")

    visitor = new_page()
    visitor.goto(page.get_by_label("Link", exact=True).input_value())
    model_server.will(call("who"), say("You are Bo."))
    send(visitor, "Who am I?")
    visitor.locator(".ask").get_by_role("link", name="Sign in").click()
    agree(visitor, "Bo")
    expect(last_answer(visitor)).to_have_text("You are Bo.")
    assert tool_results(model_server) == ["This is Bo"]
    [client] = accounts.clients.values()
    seen = app.log + str(app.stored) + page.content() + visitor.content()
    assert not any(secret in seen for secret in [client.client_secret, *accounts.access])


def test_a_visitor_signs_in_from_an_embedded_chat(app, model_server, api, asgi, new_page):
    url, _accounts = serve_with_sdk(asgi)
    who = {"name": "who", "description": "", "parameters": {}, "read_only": True, "asks": False}
    server = {"kind": "mcp", "url": url, "auth": {"kind": "oauth"}, "listed": [who]}
    link = app.use(model_server).serve().share(functions=[server])
    shop = api.url.replace("127.0.0.1", "localhost")
    allow = f"from builder.gpts.models import Link; Link.objects.update(origins={shop!r})"
    app.result_of("shell", "--no-imports", "-c", allow)
    html = f'<body><script src="{app.url}/static/js/embed.js" data-link="{link}"></script>'
    api.routes["/"] = Reply(html.encode(), headers={"Content-Type": "text/html"})
    page = new_page()
    page.goto(shop)
    press(page, "Chat")
    frame = page.frame_locator("iframe")
    model_server.will(call("who"), say("You are Bo."))
    expect(frame.get_by_label("Message", exact=True)).to_be_focused()
    frame.get_by_label("Message", exact=True).fill("Who am I?")
    frame.get_by_label("Send", exact=True).click()
    with page.context.expect_page() as opened:
        frame.locator(".ask").get_by_role("link", name="Sign in").click()
    tab = opened.value
    tab.get_by_role("link", name="Sign in").click()
    agree(tab, "Bo")
    expect(tab.get_by_role("heading")).to_have_text("You are signed in")
    frame.get_by_role("button", name="I have signed in").click()
    expect(frame.locator(".answer")).to_have_text("You are Bo.")
    assert tool_results(model_server) == ["This is Bo"]


def test_a_builder_is_asked_for_a_client_where_none_can_be_registered(app, model_server, new_page):
    page = new_page()
    dialog = open_new_server(page, app.use(model_server).serve())
    with Issuer() as issuer, HostedMcp(issuer) as hosted:
        issuer.add_client("shop", "s3cret")
        dialog.get_by_label("Server URL").fill(hosted.address)
        dialog.get_by_label("Authentication").select_option("oauth")
        press(page, "Save and sign in")
        expect(dialog.locator("#function-result")).to_contain_text("needs a client ID")
        expect(dialog.locator("#function-result")).to_be_in_viewport(ratio=1)
        issuer.clients["shop"]["redirect_uris"] = [dialog.get_by_label("Link").input_value()]
        dialog.get_by_label("Client ID").fill("shop")
        dialog.get_by_label("Secret").fill("s3cret")
        press(page, "Save and sign in")
        expect(dialog).to_contain_text("1 tool")
