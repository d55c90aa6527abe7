"""The manual's recipe for an MCP client runs as it is written."""

import re

from tests.support.processes import ROOT
from tests.support.servers import say


def test_the_mcp_recipe_prints_the_answer(site, ai, gpt, model, monkeypatch, capsys):
    page = (ROOT / "docs/clients.md").read_text(encoding="utf-8")
    recipe = re.search(r"(?s)## An MCP client.*?```python\n(.*?)```", page)[1]
    monkeypatch.setenv("GPTSMITH_KEY", ai.api_key)
    monkeypatch.setenv("GPT_ID", gpt)
    model.will(say("80 degrees"))
    exec(recipe.replace("http://127.0.0.1:8000", site.url), {})
    assert capsys.readouterr().out == "80 degrees\n"
