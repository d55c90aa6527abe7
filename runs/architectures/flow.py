"""The five rungs below the agent: one interpreter, which walks a graph of steps."""

import json
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from builder.flows.graph import Arrow, Graph
from builder.flows.ladder import SEARCH_KNOWLEDGE, WEB_SEARCH
from builder.flows.steps import QUESTION, Step
from builder.functions import arguments
from builder.functions.forms.parameters import sample
from builder.gpts.spec import Spec
from builder.providers.errors import ModelError
from builder.providers.turns import Call, Turn
from runs.architectures.context import Context, Origin
from runs.architectures.values import Value, Values, holds, object_in

ASK_USER = "ask_user"


def flow(context: Context, spec: Spec) -> Turn:
    graph = Graph(spec.flow(has_files=bool(context.tool(SEARCH_KNOWLEDGE))))
    values = Values({QUESTION: Value(context.question)})
    visits, taken = Counter[str](), Counter[Arrow]()
    arrow = Arrow("", graph.first)
    while True:
        step = graph.steps[arrow.end]
        visits[step.name] += 1
        visit = Visit(context, values, step, f"{step.name}.{visits[step.name]}", arrow.by_model)
        if step.kind == "reply":
            return visit.reply()
        arrows = [a for a in graph.arrows[step.name] if not a.times or taken[a] < a.times]
        if step.kind in ("branch", "choose"):
            arrow = visit.branch(arrows) if step.kind == "branch" else visit.choose(arrows)
        else:
            values[step.name], arrow = getattr(visit, step.kind)(), arrows[0]
        taken[arrow] += 1


class Visit:
    """One step, being taken. It has a method for each kind."""

    def __init__(
        self, context: Context, values: Values, step: Step, place: str, by_model: bool
    ) -> None:
        self.context, self.values, self.step, self.place = context, values, step, place
        self.origin = Origin(step.name, by_model)

    def reply(self) -> Turn:
        if not self.step.write:
            return Turn(text=self.values.fill(self.step.text))
        return self.context.ask(self.place, self.origin, self._task(), speaks=True)

    def ask(self) -> Value:
        if not self.step.fields:
            return Value(self.context.ask(self.place, self.origin, self._task()).text.strip())
        fields = {
            name: {"type": "string", "description": about}
            for name, about in self.step.fields.items()
        }
        return Value(
            json.dumps(self._structured(self._task(), _closed(fields)) or {}, ensure_ascii=False)
        )

    def search(self) -> Value:
        tool = WEB_SEARCH if self.step.source == "web" else SEARCH_KNOWLEDGE
        if tool == WEB_SEARCH and not self.context.tool(tool):
            raise ModelError(
                _("This GPT needs web search. It must be set up in Settings, and on in the editor.")
            )
        query = self.values.fill(self.step.text) or self.context.question
        return self._use(tool, {"query": query}) if self.context.tool(tool) else Value("")

    def call(self) -> Value:
        offer = self.context.tool(self.step.tool)
        schema = offer.parameters if offer else {"properties": {}}
        given = {}
        for name, template in self.step.arguments.items():
            if text := self.values.fill(template):
                given[name] = text
                # What does not fit its type is refused with the call, where a card shows it.
                with suppress(ValidationError):
                    given[name] = sample(text, schema["properties"].get(name) or {})
        rest = {name: child for name, child in schema["properties"].items() if name not in given}
        if offer and self.step.fill and rest:
            required = [name for name in schema.get("required", []) if name in rest]
            task = [
                f"Give the arguments of {self.step.tool} ({offer.description}) for this: ",
                self.context.question,
            ]
            given = (
                self._structured(task, schema | {"properties": rest, "required": required}) or {}
            ) | given
        return self._use(offer.name if offer else self.step.tool, given)

    def ask_user(self) -> Value:
        return self._use(ASK_USER, {"question": self.values.fill(self.step.text)})

    def branch(self, arrows: list[Arrow]) -> Arrow:
        step = self.step
        arrow = arrows[
            0 if holds(step.test, *map(self.values.fill, (step.text, step.against))) else -1
        ]
        self.context.note(self.place, self.origin, arrow.end)
        return arrow

    def choose(self, arrows: list[Arrow]) -> Arrow:
        options = {arrow.label: arrow for arrow in arrows}
        chosen = None
        if len(options) > 1:
            lines = [f"- {o.name}: {o.when}" for o in self.step.options if o.name in options]
            task = ["The options:\n", "\n".join(lines), "\n\n", *self._task()]
            chosen = self._structured(
                task, _closed({"choice": {"type": "string", "enum": list(options)}})
            )
        arrow = (
            options[chosen["choice"]]
            if chosen
            else replace(options[self.step.default], by_model=False)
        )
        if not chosen:
            self.context.note(f"{self.place}/default", Origin(self.step.name, False), arrow.end)
        self.values[self.step.name] = Value(arrow.label)
        return arrow

    def _task(self) -> list[str]:
        return self.values.pieces(self.step.text, for_model=True)

    def _use(self, tool: str, given: dict[str, Any]) -> Value:
        call = Call(id=self.place, name=tool, arguments=json.dumps(given))
        [seen] = self.context.tools(f"{self.place}/use", [call], self.origin)
        return Value(seen.plain, seen.text)

    def _structured(self, task: list[str], schema: dict[str, Any]) -> dict[str, Any] | None:
        """What the model gives for a schema, at the first or the second asking."""
        # The schema is in the prompt too, for servers that cannot enforce one.
        task = [*task, "\n\nReply in JSON: ", json.dumps(schema["properties"], ensure_ascii=False)]
        for place in (self.place, f"{self.place}/again"):
            found = object_in(self.context.ask(place, self.origin, task, schema).text)
            found = found and arguments.prune(found, schema)
            mistakes = (
                ["it is no JSON object"] if found is None else arguments.mistakes(found, schema)
            )
            if not mistakes:
                return found
            task = [*task, f"\n\nYour last reply was not valid: {'; '.join(mistakes)}"]
        return None


def _closed(properties: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }
