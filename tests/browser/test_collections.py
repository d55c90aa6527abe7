from playwright.sync_api import expect

from tests.browser import steps
from tests.browser.audit import audit
from tests.browser.steps import press
from tests.support.collection_page import zipped

# What a browser gives for a dropped folder, which gives its entries a few at a time.
DROP_FOLDER = """() => {
  const file = (fullPath) => ({
    fullPath, isFile: true, file: (take) => take(new File([fullPath], fullPath.split("/").pop())),
  });
  const folder = (fullPath, ...parts) => ({
    fullPath,
    isDirectory: true,
    createReader: () => ({ readEntries: (take) => take(parts.shift() ?? []) }),
  });
  const entry = folder("/it", [file("/it/a.txt")], [folder("/it/vpn", [file("/it/vpn/b.txt")])]);
  const item = { kind: "file", webkitGetAsEntry: () => entry, getAsFile: () => null };
  const event = new Event("drop", { bubbles: true, cancelable: true });
  event.dataTransfer = { types: ["Files"], items: [item] };
  document.querySelector("h1").dispatchEvent(event);
}"""


def new_collection(app, model_server, new_page):
    app.use(model_server).serve()
    page = new_page()
    steps.become_admin(page, app)
    page.get_by_role("link", name="Knowledge").click()
    press(page, "New collection")
    page.get_by_label("Name").fill("Handbook")
    press(page, "Create")
    expect(page.locator("h1")).to_have_text("Handbook")
    return page


def as_file(name, data):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": data}


def test_a_folder_is_uploaded_searched_and_thinned_out(app, model_server, new_page, tmp_path):
    page = new_collection(app, model_server, new_page)
    folder = tmp_path / "book"
    (folder / "hr").mkdir(parents=True)
    for number in range(60):
        (folder / "hr" / f"{number:02}.txt").write_text(f"Rule {number}")
    (folder / "leave.txt").write_text("Leave is 20 days")
    (folder / "empty.txt").touch()
    (folder / ".DS_Store").write_text("x")
    page.locator("#choose-folder").set_input_files(folder)
    summary = page.locator("#upload-summary")
    expect(summary).to_contain_text("Added: 61")
    expect(summary).to_contain_text("The file is empty.book/empty.txt")

    find = page.get_by_label("Find by name or address")
    find.fill("hr/")
    expect(page.locator("#file-rows")).to_contain_text("1–25 of 60")
    page.get_by_label("Select book/hr/00.txt").check()
    press(page, "Next")
    page.get_by_label("Select book/hr/30.txt").check()
    page.evaluate(DROP_FOLDER)
    expect(page.locator("#file-counts")).to_contain_text("Ready: 63.", timeout=90_000)
    expect(find).to_have_value("hr/")
    expect(page.get_by_label("Select book/hr/30.txt")).to_be_checked()
    expect(page.locator("#selected-count")).to_have_text("Selected: 2")
    audit(page)

    press(page, "Select all 60")
    page.once("dialog", lambda confirm: confirm.accept())
    press(page, "Remove")
    expect(page.locator("#file-rows")).to_contain_text("No file matches.")
    find.fill("")
    names = page.locator("#file-rows li button.text")
    expect(names).to_have_text(["book/leave.txt", "it/a.txt", "it/vpn/b.txt"])

    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Replace", exact=True).first.click()
    chooser.value.set_files(as_file("final.txt", b"Leave is 25 days"))
    expect(summary).to_contain_text("Replaced: 1")
    expect(page.locator("#file-rows li").first).to_contain_text("Ready · 16")
    page.get_by_label("A question that these files should answer").fill("leave")
    press(page, "Search")
    expect(page.locator("#hits .passage")).to_have_text("Leave is 25 days")

    press(page, "Removed and replaced files")
    expect(page.locator("#earlier li")).to_have_count(25)
    audit(page)
    page.once("dialog", lambda confirm: confirm.accept())
    press(page, "Delete all for good")
    expect(page.get_by_role("dialog")).to_contain_text("There are none")


def test_a_collection_is_filled_shared_and_deleted_on_a_phone(app, model_server, new_page):
    page = new_collection(app, model_server, new_page)
    page.set_viewport_size({"width": 390, "height": 844})
    packed = zipped({"员工手册/请假.txt".encode("gbk"): "Leave", "scan.pdf": "%PDF-", "a.txt": ""})
    page.locator("#choose-files").set_input_files(as_file("book.zip", packed))
    expect(page.locator("#file-counts")).to_contain_text("Ready: 1. Being read: 0. Failed: 1.")
    page.get_by_label("State").select_option("failed")
    expect(page.locator("#file-rows li")).to_have_count(1)
    page.reload()
    expect(page.locator("#file-rows li")).to_have_count(1)
    page.get_by_label("Select scan.pdf").check()

    press(page, "Rename")
    page.get_by_label("Name", exact=True).fill("HR")
    press(page, "Save")
    expect(page.locator("h1")).to_have_text("HR")
    press(page, "Share")
    page.get_by_label("including by link").check()
    expect(page.locator(".saved-mark")).to_be_visible()
    audit(page)
    press(page, "Close")
    press(page, "Delete")
    expect(page.get_by_role("dialog")).to_contain_text("No GPT uses it.")
    press(page, "Delete")
    expect(page.locator("main")).to_contain_text("No collections yet")
