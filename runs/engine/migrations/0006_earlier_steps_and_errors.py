"""Gives earlier steps the kind that their `target` stood for, and earlier errors a code."""

from typing import Any

from django.db import migrations


def fill_in(apps: Any, schema_editor: Any) -> None:
    alias = schema_editor.connection.alias
    calls = apps.get_model("engine", "Step").objects.using(alias).filter(kind="tool")
    calls.filter(target="").update(tool_kind="built_in")
    calls.filter(target="GPT").update(tool_kind="gpt")
    calls.filter(target="Client").update(tool_kind="client", is_simulated_in_checks=True)
    calls.filter(target__startswith="GET ").update(tool_kind="function")
    calls.filter(tool_kind="").update(tool_kind="function", is_simulated_in_checks=True)

    runs = apps.get_model("engine", "Run").objects.using(alias)
    runs.filter(status="failed").update(error_code="other")
    runs.filter(status="limited").update(error_code="limit_exceeded")
    for code in ("max_prompt_tokens", "max_completion_tokens"):
        runs.filter(status="limited", error=code).update(error_code=code)


class Migration(migrations.Migration):
    dependencies = [("engine", "0005_tool_kind_and_error_code")]

    operations = [migrations.RunPython(fill_in, migrations.RunPython.noop)]
