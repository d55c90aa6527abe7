"""The home page's box, avatars, empty states and the embedded chat. The tests share one server."""

import re
from itertools import combinations
from math import dist

import pytest
from playwright.sync_api import expect

from builder.gpts.avatars import COLOURS
from tests.browser import steps
from tests.browser.audit import audit, fits_a_phone
from tests.browser.steps import finished, press, send
from tests.support.product import App
from tests.support.servers import ModelServer, Reply, call, say

SENTENCE = "Answer questions about returns"
# Drops files with these names and sizes, and says whether the page took them.
DROP = """(target, sizes) => {
  const dataTransfer = new DataTransfer();
  for (const [name, size] of Object.entries(sizes)) {
    const file = new File([size ? "x" : ""], name, { lastModified: 1 });
    dataTransfer.items.add(Object.defineProperty(file, "size", { value: size }));
  }
  const event = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
  return !target.dispatchEvent(event);
}"""
# Adds an avatar of each colour, and gives their fills in Oklab, whose distances are the eye's.
PALETTE = """(colours) => colours.map((colour) => {
  const avatar = Object.assign(document.createElement("span"), { className: "avatar tiny" });
  avatar.dataset.colour = colour;
  avatar.textContent = "Aa";
  document.querySelector(".describe").append(avatar);
  avatar.style.outlineColor = "oklab(from var(--fill) l a b)";
  return getComputedStyle(avatar).outlineColor.match(/-?[\\d.]+(e-\\d+)?/g).map(Number);
})"""


@pytest.fixture(scope="module")
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture(scope="module")
def site(chromium, model, tmp_path_factory):
    """The product, and its admin's cookies."""
    app = App(tmp_path_factory.mktemp("site"))
    try:
        with chromium.new_context() as context:
            steps.become_admin(context.new_page(), app.use(model).serve())
            yield app, context.storage_state()
    finally:
        app.close()
    assert "Traceback" not in app.log, app.log


@pytest.fixture
def home(site, new_page):
    """A function that opens the admin's home page."""
    app, admin = site

    def open_home(**options):
        page = new_page(storage_state=admin, base_url=app.url, **options)
        page.goto("/")
        return page

    return open_home


def box(page):
    return page.get_by_label("What should your GPT do?")


def chips(page):
    return page.locator("#chosen .clip")


def choose(page, *names):
    files = [{"name": name, "mimeType": "text/plain", "buffer": name.encode()} for name in names]
    page.get_by_label("Files that it should know").set_input_files(files)


def test_the_sidebar_says_what_to_do_and_shows_whom_a_conversation_is_with(home, model):
    page = home()
    sidebar, find = page.locator("#sidebar"), page.get_by_label("Find a conversation")
    expect(sidebar.get_by_text("Chat with a GPT, and")).to_be_visible()
    expect(find).to_be_hidden()
    page.locator("[action$=tea-companion] button").click()
    page.wait_for_url(re.compile("/edit"))
    page.goto("/explore")
    colour = page.locator(".tiles .avatar").get_attribute("data-colour")
    page.locator(".tiles > li").click(position={"x": 30, "y": 30})
    model.will(say("Steep it."))
    send(page, "How?")
    finished(page)
    expect(sidebar.locator(".avatar")).to_have_attribute("data-colour", colour)
    expect(sidebar.locator(".empty")).to_be_hidden()
    find.fill("zebra")
    expect(sidebar.get_by_text("No conversation has these words")).to_be_visible()
    find.fill("")
    expect(sidebar.get_by_role("link", name="How?", exact=True)).to_be_visible()
    assert sidebar.evaluate(DROP, {"stray.txt": 1})


def test_the_avatars_colours_are_far_apart_and_can_be_read(home):
    page = home(viewport={"width": 1280, "height": 1200})
    fills = page.evaluate(PALETTE, COLOURS)
    assert min(dist(one, other) for one, other in combinations(fills, 2)) > 0.1
    audit(page)


def test_files_that_are_chosen_twice_or_dropped_all_go_with_the_sentence(home):
    page = home()
    # The first listener takes effect a moment late, and a key press does not wait for it.
    page.on("filechooser", lambda chooser: None)
    choose(page, "a.txt", "<b>$&.txt")
    choose(page, "手册.txt")
    for _ in range(2):
        assert page.locator("#sidebar").evaluate(DROP, {"dropped.txt": 1})
    expect(chips(page)).to_have_text(["a.txt", "<b>$&.txt", "手册.txt", "dropped.txt"])

    expect(box(page)).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    expect(page.get_by_label("Remove <b>$&.txt")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_label("Remove 手册.txt")).to_be_focused()
    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    with page.expect_file_chooser():
        page.keyboard.press("Space")

    box(page).fill("  ")
    box(page).press("Enter")
    expect(box(page)).to_have_value("")
    box(page).fill(SENTENCE)
    box(page).dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    expect(page.get_by_role("button", name="Build it")).to_be_visible()
    box(page).press("Enter")
    for name in ("a.txt", "手册.txt", "dropped.txt"):
        expect(page.locator("#files")).to_contain_text(name)
    expect(page.locator("#files")).not_to_contain_text("$&")
    page.goto("/")
    expect(box(page)).to_have_value("")


def test_files_that_cannot_be_sent_are_named_and_the_rest_are_kept(home, tmp_path):
    page = home(has_touch=True)
    refused, body = page.locator("#refused"), page.locator("body")
    box(page).fill(SENTENCE)
    megabyte = 2**20
    sizes = {"film.mp4": 201 * megabyte, "a.pdf": 150 * megabyte, "b.pdf": 51 * megabyte, "c": 0}
    body.evaluate(DROP, sizes)
    expect(refused.locator("p")).to_have_text(
        [
            re.compile(r"film\.mp4.*over the limit of 200"),
            re.compile(r"b\.pdf.*up to 200.* of files"),
            re.compile("c.*is empty"),
        ]
    )
    expect(chips(page)).to_have_text(["a.pdf"])
    audit(page)
    fits_a_phone(page)

    # Only the browser itself can make the drop of a folder.
    (folder := tmp_path / "Policies").mkdir()
    devtools = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(folder)], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": kind, "x": 300, "y": 20, "data": data})
    expect(refused).to_have_text(re.compile("Policies.*is a folder"))

    most = int(page.locator(".describe").get_attribute("data-max-files"))
    body.evaluate(DROP, {f"{number}.txt": 1 for number in range(1, most + 1)})
    expect(refused).to_have_text(re.compile(rf"Not added: {most}\.txt.*up to {most} files"))
    expect(chips(page)).to_have_count(most)
    expect(box(page)).to_have_value(SENTENCE)


def test_the_sentence_outlasts_a_reload_and_an_upload_that_fails(home):
    page = home()
    box(page).fill(SENTENCE)
    page.reload()
    expect(box(page)).to_have_value(SENTENCE)
    choose(page, "a.txt")
    # A page that is leaving cannot be asked, so it says what the button reads as it sends.
    page.evaluate("addEventListener('submit', ({ submitter }) => console.log(submitter.innerText))")
    page.route("**/describe", lambda route: route.fulfill(status=502, body="Bad gateway"))
    with page.expect_console_message(lambda message: message.text == "Uploading…"):
        press(page, "Build it")
    expect(page.get_by_text("Bad gateway")).to_be_visible()
    page.go_back()
    expect(box(page)).to_have_value(SENTENCE)
    expect(page.get_by_role("button", name="Build it")).to_be_visible()
    to_send = page.get_by_label("Files that it should know").evaluate("it => it.files.length")
    expect(chips(page)).to_have_count(to_send)


def test_the_embedded_chat_takes_the_cursor_when_opened_and_logs_no_error(
    site, model, api, new_page
):
    app, _ = site
    link = app.share(functions=[{"kind": "client", "name": "stock", "description": "The stock."}])
    shop = api.url.replace("127.0.0.1", "localhost")
    allow = f"from builder.gpts.models import Link; Link.objects.update(origins={shop!r})"
    app.result_of("shell", "--no-imports", "-c", allow)
    script = f'<script src="{app.url}/static/js/embed.js" data-link="{link}"></script>'
    html = f'<link rel="icon" href="data:,"><body>{script}'
    api.routes["/"] = Reply(html.encode(), headers={"Content-Type": "text/html"})
    page, errors = new_page(), []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.goto(shop)
    press(page, "Chat")
    frame = page.frame_locator("iframe")
    expect(frame.get_by_label("Message", exact=True)).to_be_focused()
    model.will(call("stock"))
    page.keyboard.type("Is it in stock?\n")
    expect(frame.get_by_label("Your answer")).to_be_focused()
    assert not errors
