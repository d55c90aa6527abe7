import threading

from playwright.sync_api import expect

from tests.browser import steps
from tests.browser.audit import audit
from tests.browser.steps import finished, last_answer, press, send
from tests.support import sample_files
from tests.support.servers import Reply, call, say

INSTRUCTIONS = "Answer from the handbook. The staff discount code is HERON."
MODEL_KEY = "sk-model-0123456789"
SHOP_KEY = "shop-key-9876543210"


def test_an_empty_data_folder_becomes_a_gpt_that_a_visitor_uses(app, model_server, api, new_page):
    app.serve()
    page = new_page()
    steps.become_admin(page, app)
    connect_a_model(page, model_server)
    build(page, api)
    chat_in_the_preview(page, model_server, api)

    press(page, "Publish")
    press(page, "Create a link")
    link = page.get_by_label("Link", exact=True).input_value()
    visitor = new_page(viewport={"width": 390, "height": 800})
    visit(visitor, link, model_server, api)

    page.once("dialog", lambda asked: asked.accept())
    press(page, "Revoke")
    expect(page.get_by_role("button", name="Create a link")).to_be_visible()
    assert visitor.reload().status == 404
    assert visitor.goto(link).status == 404
    stored = app.stored
    assert MODEL_KEY.encode() not in stored
    assert SHOP_KEY.encode() not in stored


def connect_a_model(page, model):
    expect(page.get_by_role("heading", name="Choose a model")).to_be_visible()
    audit(page)
    page.get_by_role("link", name="Another server").click()
    page.get_by_label("Base URL").fill(model.base_url)
    page.get_by_label("API key").fill(MODEL_KEY)
    press(page, "List models")
    press(page, "scripted")
    model.will(call("get_weather", city="Lisbon"))
    press(page, "Test")
    expect(page.locator("#verdict")).to_contain_text("It works")
    press(page, "Save")
    assert model.requests[-1].headers["authorization"] == f"Bearer {MODEL_KEY}"


def build(page, api):
    steps.create_gpt(page, "Lamp shop", INSTRUCTIONS)
    page.get_by_label("Conversation starters").fill("How long do I have to return a lamp?")
    steps.upload(page, "手册.pdf", sample_files.pdf(sample_files.POLICY))
    expect(page.locator("#files")).to_contain_text("Ready · 2 pages")

    api.routes["/orders/1042/refund"] = Reply({"refunded": True, "ledger": "L-7731"})
    url = f"{api.url}/orders/{{order_id}}/refund"
    dialog = steps.start_function(page, "refund", "Refund an order.", "POST", url)
    dialog.get_by_label("Value for Test").fill("1042")
    press(page, "Add parameter")
    dialog.get_by_label("Name", exact=True).last.fill("reason")
    dialog.get_by_label("Choices").last.fill("broken, late")
    dialog.get_by_label("Authentication").select_option("header")
    dialog.get_by_label("Key's name").fill("X-Key")
    dialog.get_by_label("Secret").fill(SHOP_KEY)
    press(page, "Test")
    expect(dialog).to_contain_text("An admin can allow it under Settings → Network")
    assert not api.requests

    settings = page.context.new_page()
    settings.goto(page.url.partition("/gpts/")[0] + "/settings/network")
    settings.get_by_label("Host").fill(api.url)
    press(settings, "Allow")
    # Closing a page while it loads can wait for ever.
    expect(settings.get_by_label("Browse")).to_be_visible()
    settings.close()
    press(page, "Test")
    expect(dialog).to_contain_text("L-7731")
    press(page, "Save")
    expect(page.locator("#functions")).to_contain_text("refund")
    expect(dialog).to_be_hidden()
    api.requests.clear()


def chat_in_the_preview(page, model, api):
    rest = threading.Event()
    model.will(
        call("refund", order_id="1042", reason="broken"),
        say("Your order is **refunded**.\n\n", "The money will ", rest, "arrive on Friday."),
    )
    send(page, "Refund order 1042, it came broken.")
    expect(page.locator(".ask")).to_contain_text("broken")
    assert not api.requests
    audit(page)
    press(page, "Allow")
    expect(last_answer(page)).to_have_text("Your order is refunded. The money will")
    page.reload()
    expect(last_answer(page)).to_have_text("Your order is refunded. The money will")
    rest.set()
    finished(page)
    expect(last_answer(page)).to_have_text(
        "Your order is refunded. The money will arrive on Friday."
    )
    page.locator(".step.function summary").click()
    expect(page.locator(".step.function .output")).to_contain_text("L-7731")
    [request] = api.requests
    assert request.json == {"reason": "broken"}
    assert request.headers["x-key"] == SHOP_KEY
    assert SHOP_KEY not in page.content()


def visit(page, link, model, api):
    page.goto(link)
    model.will(call("search_knowledge", query="return lamp"), say("You have 45 days."))
    press(page, "How long do I have to return a lamp?")
    finished(page)
    expect(last_answer(page)).to_have_text("You have 45 days.")
    expect(page.locator(".source").first).to_have_text("1 手册.pdf p. 2")
    assert "within 45 days" in model.asked[-1]["messages"][-1]["content"]

    model.will(call("refund", order_id="1042"), say("Done."))
    send(page, "Then refund order 1042.")
    press(page, "Allow")
    finished(page)
    assert len(api.requests) == 2
    page.reload()
    expect(page.locator(".answer")).to_have_text(["You have 45 days.", "Done."])
    for private in ("HERON", "L-7731", SHOP_KEY, "pay for the shipping"):
        assert private not in page.content()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
