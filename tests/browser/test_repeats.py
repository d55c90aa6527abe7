"""Double clicks, reloads, and refusals that a page gets over."""

import re
import threading
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.browser import steps
from tests.browser.steps import finished, last_answer, press, send
from tests.support.product import open_stream, status
from tests.support.servers import call, say


@pytest.fixture
def admin_page(app, model_server, new_page):
    model_server.routes["/v1/chat/completions"] = say("Hi")
    steps.become_admin(page := new_page(), app.use(model_server).serve())
    return page


def double_click(page, name):
    page.get_by_role("button", name=name, exact=True).last.dblclick(delay=60)


def lose_one_reply(page, address):
    """The server gets the next POST, and the browser hears nothing of it."""

    def lose(route):
        route.fetch()
        route.abort()

    page.route(address, lose, times=1)


def test_keys_invitations_and_gpts_are_made_once_and_again_on_purpose(app, admin_page):
    page = admin_page
    page.goto(f"{app.url}/settings/keys")
    double_click(page, "Create a key")
    key = page.locator("[data-copy]").get_attribute("data-copy")
    page.reload()
    expect(page.locator("[data-copy]")).to_have_attribute("data-copy", key)
    expect(page.get_by_role("button", name="Revoke")).to_have_count(1)
    press(page, "Create a key")
    expect(page.get_by_role("button", name="Revoke")).to_have_count(2)

    page.goto(f"{app.url}/settings/people")
    double_click(page, "Invite someone")
    invitation = page.locator("[data-copy]").get_attribute("data-copy")
    page.reload()
    expect(page.get_by_role("button", name="Withdraw")).to_have_count(1)
    for secret in (key, invitation.rpartition("/")[2]):
        assert secret.encode() not in app.stored

    page.goto(app.url)
    for _ in range(2):
        page.get_by_label("What should your GPT do?").fill("Sell lamps")
        double_click(page, "Build it")
        page.wait_for_url(re.compile("/edit"))
        page.go_back()
    page.reload()
    expect(page.locator(".tiles h2", has_text="Sell lamps")).to_have_count(2)


def test_links_and_comparisons_are_made_once_and_again_on_purpose(app, admin_page):
    page = admin_page
    steps.create_gpt(page, "Shop")
    checks = page.url.replace("/edit", "/checks")
    press(page, "Publish")
    double_click(page, "Create a link")
    expect(page.get_by_role("button", name="Revoke")).to_have_count(1)
    press(page, "Create another link")
    expect(page.get_by_role("button", name="Revoke")).to_have_count(2)

    page.goto(checks)
    sheet = {"name": "a.csv", "mimeType": "text/csv", "buffer": b"ask,contains\nHello,Hi\n"}
    page.locator("input[type=file]").set_input_files(sheet)
    estimate = page.locator("#estimate")
    expect(estimate).not_to_be_empty()
    before = estimate.text_content()
    page.locator("[name=repeats]").fill("2")
    expect(estimate).not_to_have_text(before)
    for _ in range(2):
        page.locator("[name=repeats]").fill("1")
        double_click(page, "Compare")
        page.wait_for_url(re.compile("/comparisons/"))
        page.go_back()
    page.reload()
    expect(page.locator("a[href*='/comparisons/']")).to_have_count(2)

    sent = []
    page.on("request", lambda request: sent.append(request.url))
    page.goto(checks.replace("/checks", "/edit"))
    press(page, "Publish")
    double_click(page, "Run the checks")
    expect(page.get_by_text("The draft passes every check.")).to_be_visible()
    assert sent.count(f"{checks}/gate") == 1


def test_a_first_message_is_sent_once_through_a_lost_reply_and_a_reload(
    app, model_server, new_page
):
    end = threading.Event()
    model_server.will(say("First"), say("Second ", end, "answer"))
    link = app.use(model_server).serve().share()
    (page := new_page()).goto(link)
    lose_one_reply(page, link)
    box = page.get_by_label("Message", exact=True)
    box.fill("Hello")
    box.press("Enter")
    expect(page.locator("#toast")).to_contain_text("cannot be reached")
    page.reload()
    expect(box).to_have_value("Hello")
    with page.expect_event("load"):
        box.press("Enter")
    expect(page.locator(".answer")).to_have_text(["First"])
    expect(page.locator("#conversations .entry")).to_have_count(1)
    expect(box).to_have_value("")

    # The second half of the click lands on Stop.
    box.fill("Hello")
    page.get_by_role("button", name="Send").dblclick(delay=150)
    expect(last_answer(page)).to_have_text("Second")
    end.set()
    expect(page.locator(".answer")).to_have_text(["First", "Second answer"])

    model_server.will(say("Third"))
    finished(page)
    send(page, "Hello")
    expect(last_answer(page)).to_have_text("Third")


def test_a_refused_reply_stays_in_its_field_with_its_lines(app, model_server, new_page):
    model_server.will(call("colour"), say("Thanks"))
    (page := new_page()).goto(
        app.use(model_server).serve().share(functions=[{"kind": "client", "name": "colour"}])
    )
    send(page, "Hello")
    field, text = page.get_by_label("Your answer"), ("word " * 100 + "\n") * 70
    expect(field).to_be_visible()
    page.get_by_label("Message", exact=True).fill(text)
    page.keyboard.press("Enter")
    expect(page.locator(".ask")).to_contain_text("32,000 characters")
    expect(field).to_have_value(text)
    field.fill("Blue")
    field.press("Enter")
    expect(last_answer(page)).to_have_text("Thanks")


def test_a_page_whose_stream_is_refused_says_so_and_recovers(app, model_server, new_page):
    end = threading.Event()
    model_server.will(say("Slow ", end, "answer"))
    (page := new_page()).goto(app.use(model_server).serve().share())
    send(page, "Hello")
    chat, path = page.url, page.locator("[sse-connect]").get_attribute("sse-connect")
    page.goto("about:blank")
    cookie = {"Cookie": "; ".join(f"{c['name']}={c['value']}" for c in page.context.cookies())}
    with ExitStack() as stack:
        while status(stack.enter_context(open_stream(app, path, cookie))) == 200:
            pass
        page.goto(chat)
        expect(page.locator("#toast")).to_contain_text("Too many answers are open")
    expect(last_answer(page)).to_have_text("Slow")
    end.set()
    finished(page)
    expect(last_answer(page)).to_have_text("Slow answer")
