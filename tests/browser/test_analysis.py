import datetime
import json
import threading

import openpyxl
from playwright.sync_api import expect

from tests.browser import steps
from tests.browser.steps import finished, send
from tests.support import sample_files
from tests.support.servers import delta, fragment, say, stream

CODE = """import time, pandas as pd
sales = pd.read_excel("销售.xlsx")
totals = sales.groupby(sales["日期"].dt.strftime("%m月"))["金额"].sum()
print("adding up")
time.sleep(1.5)
totals.plot.bar(title="每月收入")
totals.to_excel("每月.xlsx")"""
HAND_OVER = """(target, [kind, name]) => {
    const data = new DataTransfer();
    data.items.add(new File(["x"], name));
    const options = {bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data};
    target.dispatchEvent(new (kind === "drop" ? DragEvent : ClipboardEvent)(kind, options));
}"""


def test_a_workbook_becomes_a_chart_and_a_workbook(sandboxed, app, model_server, new_page):
    app.use(model_server).serve()
    page = new_page()
    steps.become_admin(page, app)
    steps.create_gpt(page, "Analyst")
    page.get_by_role("switch", name="Code interpreter").check()
    rows = [
        [datetime.date(2026, month, 5), amount] for month, amount in [(1, 10.5), (2, 7), (1, 4)]
    ]
    book = sample_files.workbook(Sales=[["日期", "金额"], *rows])
    page.get_by_label("Attach files").set_input_files(
        {"name": "销售.xlsx", "mimeType": "a/b", "buffer": book}
    )
    for kind in ("drop", "paste"):
        page.get_by_label("Message", exact=True).evaluate(HAND_OVER, [kind, f"{kind}.txt"])
    expect(page.locator("#attached .clip")).to_have_text(["销售.xlsx", "drop.txt", "paste.txt"])
    page.locator("#attached button").last.click()

    rest, arguments = threading.Event(), json.dumps({"code": CODE})
    halves = [fragment("run_python", arguments[:40], id="a"), rest, fragment(None, arguments[40:])]
    model_server.will(stream(*halves, delta("tool_calls")), say("January was best."))
    send(page, "Revenue by month, please")
    expect(page.locator(".thinking.mono")).to_contain_text("import time, pandas as pd")
    rest.set()
    expect(page.locator(".output.live")).to_have_text("adding up")
    finished(page)
    expect(page.locator(".asked .clip")).to_have_text(["销售.xlsx", "drop.txt"])
    expect(page.locator("#files li, #attached button")).to_have_count(0)
    page.wait_for_function("() => document.querySelector('.run img').naturalWidth > 400")
    with page.expect_download() as download:
        page.get_by_role("link", name="每月.xlsx").click()
    assert download.value.suggested_filename == "每月.xlsx"
    with download.value.path().open("rb") as file:
        assert list(openpyxl.load_workbook(file).active.values)[1:] == [("01月", 14.5), ("02月", 7)]
    assert "Glyph" not in str(model_server.asked[-1])
