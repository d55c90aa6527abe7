import threading

import pytest
from playwright.sync_api import expect

from tests.browser import steps
from tests.browser.steps import finished, last_answer, press, send
from tests.support.servers import say


@pytest.fixture
def page(app, model_server, new_page):
    link = app.use(model_server).serve().share()
    page = new_page(permissions=["clipboard-read", "clipboard-write"])
    page.goto(link)
    return page


def test_an_answer_can_be_stopped_retried_and_copied(page, model_server):
    box = page.get_by_label("Message", exact=True)
    box.fill("ni")
    box.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    box.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
    never = threading.Event()
    model_server.will(say("Half ", never), say("A **whole** answer"))
    send(page, "你好")
    expect(last_answer(page)).to_have_text("Half")
    expect(box).to_have_value("")
    press(page, "Stop")
    expect(page.get_by_text("Stopped")).to_be_visible()
    press(page, "Retry")
    expect(page.locator(".answer")).to_have_text(["A whole answer"])
    press(page, "Copy")
    assert page.evaluate("navigator.clipboard.readText()") == "A **whole** answer"
    assert [request["messages"][-1]["content"] for request in model_server.asked] == ["你好"] * 2
    never.set()


def test_the_sidebar_renames_and_deletes_a_conversation(page, model_server):
    model_server.will(say("Hi"))
    send(page, "Hello")
    finished(page)
    press(page, "Rename")
    page.keyboard.type("Greetings\n")
    expect(page.get_by_role("link", name="Greetings")).to_be_visible()
    page.on("dialog", lambda dialog: dialog.accept())
    press(page, "Delete")
    expect(page.locator("#welcome")).to_be_visible()
    expect(page.locator(".entry")).to_have_count(0)


def test_a_stream_reaches_two_tabs_without_scrolling_or_running_its_text(page, model_server, api):
    more, rest = threading.Event(), threading.Event()
    hostile = f"<script>document.title='ran'</script>\n\n![pixel]({api.url}/pixel)"
    model_server.will(say("A line.\n\n" * 60, more, "Further.\n\n" * 20, rest, hostile))
    send(page, "Go on")
    expect(last_answer(page).locator("p").nth(59)).to_be_in_viewport()
    page.locator("#scroller").evaluate("scroller => scroller.scrollTop = 100")
    more.set()
    second = page.context.new_page()
    second.goto(page.url)
    for tab in (page, second):
        expect(last_answer(tab).locator("p")).to_have_count(80)
    rest.set()
    for tab in (page, second):
        finished(tab)
        expect(last_answer(tab)).to_contain_text("<script>")
    assert page.locator("#scroller").evaluate("scroller => scroller.scrollTop") == 100
    assert page.title() != "ran"
    assert not api.requests


def test_a_stale_editor_keeps_its_text_and_overwrites_nothing(app, model_server, new_page):
    app.use(model_server).serve()
    page = new_page()
    steps.become_admin(page, app)
    steps.create_gpt(page, "First")
    stale = page.context.new_page()
    stale.goto(page.url)
    stale.route("**/stamp", lambda route: route.abort())
    expect(stale.locator("#composer")).to_be_visible()
    page.get_by_label("Instructions").fill("Newer")
    model_server.will(say("Hi"))
    send(page, "Hello")
    finished(page)
    assert model_server.asked[0]["messages"][0]["content"].startswith("Newer")
    stale.get_by_label("Instructions").fill("Older")
    expect(stale.get_by_text("it was changed elsewhere")).to_be_visible()
    expect(stale.get_by_label("Instructions")).to_have_value("Older")
    page.reload()
    expect(page.get_by_label("Instructions")).to_have_value("Newer")
