"""Has a default flow work a figure out from a whole spreadsheet, and not from a few of its rows."""

import json
import re
from collections.abc import Callable
from typing import Any

from builder.flows.defaults import NO_ROWS, QUERY_TABLE
from builder.providers.types import ToolCall
from runs.architectures.context import Context, Observation, StepOrigin
from runs.architectures.values import object_schema

# A question in other words gets the rows that were found, and a warning against counting them.
ASKS_FOR_FIGURE = re.compile(
    r"(?i)\b(?:how many|how much|number of|count|totals?|sum|average|mean|median|percent(?:age)?"
    r"|share of|most|least|fewest|highest|lowest|largest|smallest|biggest|cheapest|best|worst|top"
    r"|max(?:imum)?|min(?:imum)?|earliest|latest|oldest|newest|each|per|all|every|distinct"
    r"|break ?down|cu[aá]nt[oa]s?|quant[oaie]s?|combien|wie ?viele?|summe|suma|somme|сколько)\b"
    r"|多少|[几幾]|[总總]|[合共][计計]|一共|平均|最|每|各|所有|[统統][计計]|[数數]量|[占佔]比|排名|何件|いくつ"
)
SCHEMA = object_schema({"sql": {"type": "string"}})
WRITE_SQL = (
    "Count rows with COUNT(*). Write the SQL that answers this, or none if the tables cannot: "
)
COUNTED = "That query was run on the whole table to answer the question. This is its result."
NOT_COUNTED = "The spreadsheet could not be counted. Give no count or total: say so instead."
ATTEMPTS = 2

# Given a place, a task and a schema, the model's object. None if it gave no valid one.
AskForObject = Callable[[str, list[str], dict[str, Any]], dict[str, Any] | None]


def is_needed(context: Context, found: Observation) -> bool:
    """Whether the question asks for a figure, and a search found rows of a table or nothing."""
    if not (context.find_tool(QUERY_TABLE) and ASKS_FOR_FIGURE.search(context.question)):
        return False
    return found.has_rows or not found.has_sources


def count(
    context: Context, place: str, origin: StepOrigin, found: Observation, ask: AskForObject
) -> str:
    """What the model is to answer from: what a search found, with a query that it has written."""
    definition = context.find_tool(QUERY_TABLE)
    assert definition
    task = [definition.description, "\n", WRITE_SQL, context.question]
    for attempt in range(ATTEMPTS):
        written = ask(f"{place}/sql.{attempt}", task, SCHEMA)
        if written is None:
            break
        sql = written["sql"].strip()
        if not sql:
            return found.text
        call = ToolCall(id=place, name=QUERY_TABLE, arguments=json.dumps({"sql": sql}))
        [result] = context.call_tools(f"{place}/query.{attempt}", [call], origin)
        if result.has_sources:
            # Beside a result, the few rows that were found only lead a small model astray.
            passages = found.text if NO_ROWS in result.plain else found.without_rows
            return f"{passages}\n\n{sql}\n{COUNTED}\n{result.text}".strip()
        task = [*task, f"\n\nThis gave no result, so write another: {sql}\n", result.text]
    return f"{found.text}\n\n{NOT_COUNTED}"
