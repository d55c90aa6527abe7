"""What a person does about architectures, wherever the editor folds them away."""

import json

import yaml


def unfolded(locator):
    """The locator, once every `details` around its element is open."""
    locator.evaluate(
        "it => { while (it = it.parentElement) if (it.matches('details')) it.open = true }"
    )
    return locator


def architecture(page, kind):
    """The radio button of an architecture."""
    return unfolded(page.locator(f".architectures input[value={kind}]"))


def edit_steps(page):
    unfolded(page.locator("#flow")).get_by_role("button", name="Edit steps").click()
    return page.get_by_role("dialog")


def open_imported(page, app, **spec):
    """Opens the editor of a new GPT with these fields of gpt.yaml, and returns its address."""
    (app.folder / "gpt.yaml").write_text(yaml.safe_dump({"format": 1, "name": "Shop"} | spec))
    imported = app.result_of("gpt", "import", app.folder, "--owner", "admin")
    address = f"{app.url}/gpts/{json.loads(imported)['id']}"
    page.goto(f"{address}/edit")
    return address
