import json

from playwright.sync_api import expect

from tests.browser import steps
from tests.browser.architecture_steps import architecture, edit_steps
from tests.browser.steps import last_answer, press, send
from tests.support.servers import say


def reply(request):
    """It refuses nothing by itself, but can tell what is rude."""
    options = request.json.get("response_format")
    rude = "idiot" in request.json["messages"][-1]["content"]
    return say(json.dumps({"choice": "rude" if rude else "answer"}) if options else "Hello!")


def test_a_router_is_edited_compared_and_applied(app, model_server, new_page):
    model_server.routes["/v1/chat/completions"] = reply
    app.use(model_server).serve()
    page = new_page()
    dialog = page.get_by_role("dialog")
    steps.become_admin(page, app)
    steps.create_gpt(page, "Desk")
    architecture(page, "router").check()
    expect(page.locator("#flow svg[role=img]")).to_contain_text("route")
    edit_steps(page)
    press(page, "Add a step")
    expect(dialog.locator(".flow-step")).to_have_count(3)
    dialog.locator("[name='2-text']").fill("Please be kind.")
    press(page, "Save")
    expect(dialog.get_by_role("alert")).to_contain_text("Step “step”: no arrow leads to it.")
    press(page, "Add an option")
    expect(dialog.locator(".flow-option")).to_have_count(2)
    dialog.locator("[name='0-option-to']").last.select_option("step")
    expect(dialog.get_by_role("img", name="route → step")).to_be_visible()
    dialog.locator("[name='0-option-name']").last.fill("rude")
    dialog.locator("[name='0-option-when']").last.fill("It is an insult.")
    press(page, "Save")
    expect(dialog).to_be_hidden()
    send(page, "You idiot")
    expect(last_answer(page)).to_have_text("Please be kind.")
    assert "rude: It is an insult." in model_server.asked[-1]["messages"][-1]["content"]

    architecture(page, "agent").check()
    expect(page.get_by_role("button", name="Edit steps")).to_be_hidden()
    page.get_by_role("link", name="Measure it with checks").click()
    for question, wanted in [("Hi", "Hello"), ("You idiot", "kind")]:
        press(page, "Add a check")
        dialog.get_by_label("Question").fill(question)
        dialog.get_by_label("The answer contains").fill(wanted)
        press(page, "Save")
        expect(page.locator(".checks")).to_contain_text(question)
    page.get_by_label("Router").check()
    expect(page.locator("#estimate")).to_contain_text("18 answers")
    press(page, "Compare")
    expect(page.locator(".notice.success")).to_contain_text("Router, scripted is the cheapest")
    wide = page.viewport_size
    page.set_viewport_size({"width": 390, "height": 800})
    for label in page.locator(".plot text").all():
        box = label.bounding_box()
        assert box["height"] >= 12
        assert 0 <= box["x"] <= 390 - box["width"]
    page.set_viewport_size(wide)
    press(page, "0 / 3")
    expect(dialog).to_contain_text("It lacks “kind”.")
    page.keyboard.press("Escape")
    press(page, "Apply")
    expect(architecture(page, "router")).to_be_checked()
    press(page, "Publish")
    press(page, "Run the checks")
    expect(dialog).to_contain_text("The draft passes every check.")
    press(page, "Publish")
    expect(dialog.get_by_text("passes every check")).to_be_hidden()
