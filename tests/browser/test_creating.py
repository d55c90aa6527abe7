import gzip
import threading

import pytest
from playwright.sync_api import expect

from tests.browser import steps
from tests.browser.audit import audit
from tests.browser.steps import finished, last_answer, press, send
from tests.support.servers import Reply, call, say, say_json

DRAFT = {
    "name": "Returns desk",
    "instructions": "Answer from the policy.",
    "checks": [{"ask": "How long?", "judge": "It gives a time."}],
}
ANSWER = "45 days [1]\n\n```python\nprint(45)\n```\n\n| a | b |\n|---|---|\n| =1 | -2 |"


@pytest.fixture
def page(app, model_server, new_page):
    app.use(model_server).serve()
    steps.become_admin(page := new_page(permissions=["clipboard-read", "clipboard-write"]), app)
    return page


def test_a_sentence_and_a_file_become_a_link_in_six_clicks(page, model_server, new_page):
    model_server.will(say_json(**DRAFT, reply="Done."))
    model_server.will(say_json(name="Other", reply="Renamed."))
    page.get_by_label("What should your GPT do?").fill("Answer questions about returns")  # 1
    file = {"name": "policy.txt", "mimeType": "text/plain", "buffer": b"Lamps: 45 days."}
    page.get_by_label("Files that it should know").set_input_files(file)  # 2
    press(page, "Build it")  # 3
    name = page.get_by_label("Name", exact=True)
    expect(name).to_have_value("Returns desk")
    finished(page)
    send(page, "Rename it")
    expect(name).to_have_value("Other")
    expect(page.locator("#avatar")).to_have_text("O")
    finished(page)
    expect(page.locator(".step").last).to_be_visible()
    expect(page.locator(".step[open]")).to_have_count(0)
    press(page, "Undo")
    expect(name).to_have_value("Returns desk")
    expect(page.locator("#files")).to_contain_text("Ready")
    press(page, "Publish")  # 4
    expect(page.get_by_role("button", name="Run the checks")).to_be_visible()
    audit(page)
    press(page, "Publish without checking")  # 5
    press(page, "Create a link")  # 6
    link = page.get_by_role("dialog").get_by_label("Link", exact=True).input_value()

    visitor, loaded = new_page(), []
    visitor.on("response", lambda response: loaded.append(response))
    visitor.goto(link)
    assets = [r for r in loaded if r.request.resource_type in ("script", "stylesheet")]
    assert all(r.url.startswith(link.partition("/s/")[0]) for r in loaded)
    print("compressed:", size := sum(len(gzip.compress(r.body())) for r in assets))
    assert size < 150_000
    model_server.will(call("search_knowledge", query="lamps"), say(ANSWER))
    send(visitor, "How long?")
    expect(last_answer(visitor)).to_contain_text("45 days")
    # Without this, nginx holds the tokens back.
    assert {r.headers["x-accel-buffering"] for r in loaded if r.url.endswith("/stream")} == {"no"}
    press(visitor, "Bad answer")
    expect(visitor.get_by_label("Bad answer")).to_have_attribute("aria-pressed", "true")
    audit(visitor)
    page.keyboard.press("Escape")
    audit(page)


def test_the_message_box_has_the_focus_and_keeps_its_text_over_a_reload(page, app):
    page.goto(app.share())
    box = page.get_by_label("Message", exact=True)
    expect(box).to_be_focused()
    box.fill("Half a thought")
    page.reload()
    expect(box).to_have_value("Half a thought")


def test_during_an_answer_one_can_jump_to_its_end_and_queue_a_message(page, app, model_server):
    page.goto(app.share())
    box = page.get_by_label("Message", exact=True)
    gate = threading.Event()
    model_server.will(say("Line\n\n" * 80, gate, "End"), say("Second answer"))
    send(page, "First")
    expect(last_answer(page)).to_contain_text("Line")
    page.locator("#scroller").evaluate("scroller => scroller.scrollTop = 0")
    press(page, "Jump to the end")
    expect(page.locator("#jump")).to_be_hidden()
    box.fill("Second")
    box.press("Enter")
    expect(page.get_by_text("This will be sent when")).to_be_visible()
    gate.set()
    expect(last_answer(page)).to_have_text("Second answer")


def test_a_table_is_copied_as_cells_that_are_no_formulas(page, app, model_server):
    page.goto(app.share())
    model_server.will(say(ANSWER))
    send(page, "First")
    finished(page)
    expect(page.locator(".copy-block")).to_have_count(2)
    page.locator(".copy-block").last.click()
    assert page.evaluate("navigator.clipboard.readText()") == "a\tb\n'=1\t-2"


def test_rewording_by_keyboard_makes_a_branch_and_both_are_kept(page, app, model_server):
    page.goto(app.share())
    never = threading.Event()
    model_server.will(say("One"), say("Two"), say("Slow", never))
    for question, answer in (("First", "One"), ("Second", "Two")):
        send(page, question)
        expect(last_answer(page)).to_have_text(answer)
        finished(page)
    page.get_by_label("Message", exact=True).press("ArrowUp")
    page.keyboard.type(" try\n")
    expect(last_answer(page)).to_have_text("Slow")
    page.keyboard.press("Escape")
    expect(page.locator(".run").last).to_contain_text("Stopped")
    never.set()
    expect(page.locator(".question").last).to_have_text("Second try")
    press(page, "Previous branch")
    expect(page.locator(".question").last).to_have_text("Second")
    page.get_by_label("Find a conversation").fill("nowhere")
    expect(page.locator(".entry")).to_have_count(0)
    page.get_by_label("Find a conversation").fill("try")
    expect(page.locator(".entry")).to_have_count(1)
    with page.expect_download() as download:
        page.get_by_role("link", name="Export").click()
    assert "## You\n\nSecond\n" in download.value.path().read_text()


def test_a_bubble_on_a_listed_site_chats_with_no_cookie(page, app, api, model_server, new_page):
    steps.create_gpt(page, "Desk")
    press(page, "Publish")
    press(page, "Create a link")
    site = api.url.replace("127.0.0.1", "localhost")
    page.get_by_text("Embed it", exact=True).click()
    page.get_by_label("Sites that may embed it").fill(site)
    page.keyboard.press("Enter")
    expect(page.get_by_role("dialog").get_by_text("Saved", exact=True)).to_be_visible()
    snippet = page.get_by_label("Embed code").input_value()
    api.routes["/"] = Reply(f"<body>{snippet}".encode(), headers={"Content-Type": "text/html"})
    model_server.will(say("Hello ", "there"))
    guest = new_page()
    guest.goto(site)
    press(guest, "Chat")
    frame = guest.frame_locator("iframe")
    frame.get_by_label("Message", exact=True).fill("Hi")
    frame.get_by_label("Send", exact=True).click()
    expect(frame.locator(".run.done .answer")).to_have_text("Hello there")
    # This button came by the stream, which must give it the frame's prefix too.
    model_server.will(say("Again"))
    frame.get_by_role("button", name="Retry").click()
    expect(frame.locator(".run.done .answer")).to_have_text("Again")
    guest.reload()
    press(guest, "Chat")
    expect(frame.locator(".entry")).to_have_count(1)
    assert not guest.context.cookies()
    (guest := new_page(locale="zh-CN")).goto(site)
    press(guest, "对话")
    expect(guest.frame_locator("iframe").get_by_label("消息", exact=True)).to_be_visible()
