"""The five rungs below the agent: one interpreter, which walks a graph of steps."""

import json
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from builder.flows.defaults import ASK_USER, SEARCH_KNOWLEDGE, WEB_SEARCH
from builder.flows.graph import Arrow, FlowGraph
from builder.flows.nodes import QUESTION, FlowNode
from builder.functions import arguments
from builder.functions.samples import sample
from builder.gpts.spec import Spec
from builder.providers.errors import ModelError
from builder.providers.types import CUT_OFF, ModelResponse, ToolCall
from runs.architectures import failures
from runs.architectures.context import Context, Observation, StepOrigin
from runs.architectures.failures import StepFailed
from runs.architectures.values import FlowValue, FlowValues, holds, object_in


def flow(context: Context, spec: Spec) -> ModelResponse:
    graph = FlowGraph(spec.flow(has_files=bool(context.find_tool(SEARCH_KNOWLEDGE))))
    values = FlowValues({QUESTION: FlowValue(context.question)})
    visits, taken = Counter[str](), Counter[Arrow]()
    arrow = Arrow("", graph.first)
    while True:
        step = graph.steps[arrow.end]
        visits[step.name] += 1
        visit = NodeRunner(
            context, values, step, f"{step.name}.{visits[step.name]}", arrow.by_model
        )
        if step.kind == "reply":
            return visit.reply()
        arrows = [a for a in graph.arrows[step.name] if not a.times or taken[a] < a.times]
        try:
            arrow = visit.take(arrows)
        except StepFailed as failure:
            if not step.on_failure:
                return failure.halt()
            arrow = visit.recover(failure, arrows)
        taken[arrow] += 1


class NodeRunner:
    """One step, being taken. It has a method for each kind."""

    def __init__(
        self, context: Context, values: FlowValues, step: FlowNode, place: str, by_model: bool
    ) -> None:
        self.context, self.values, self.step, self.place = context, values, step, place
        self.origin = StepOrigin(step.name, by_model)

    def take(self, arrows: list[Arrow]) -> Arrow:
        """Does what the step says, and returns the arrow to follow. Raises StepFailed."""
        if self.step.kind == "branch":
            return self.branch(arrows)
        if self.step.kind == "choose":
            return self.choose(arrows)
        self.values[self.step.name] = getattr(self, self.step.kind)()
        return arrows[0]

    def recover(self, failure: StepFailed, arrows: list[Arrow]) -> Arrow:
        [arrow] = [arrow for arrow in arrows if arrow.on_failure]
        self.values[self.step.name] = failure.value
        self.context.record_rule(
            f"{self.place}/failure", StepOrigin(self.step.name, False), arrow.end
        )
        return arrow

    def reply(self) -> ModelResponse:
        if not self.step.write:
            return ModelResponse(text=self.values.fill(self.step.text))
        return self.context.give_task(self.place, self.origin, self._task(), speaks=True)

    def ask(self) -> FlowValue:
        if not self.step.fields:
            turn = self.context.give_task(self.place, self.origin, self._task())
            if turn.finish in CUT_OFF:
                raise failures.cut_off(self.step.name)
            return FlowValue(turn.text.strip())
        fields = {
            name: {"type": "string", "description": about}
            for name, about in self.step.fields.items()
        }
        found = self._structured(self._task(), _closed(fields))
        if found is None:
            raise failures.no_fields(self.step.name)
        return FlowValue(json.dumps(found, ensure_ascii=False))

    def search(self) -> FlowValue:
        tool = WEB_SEARCH if self.step.source == "web" else SEARCH_KNOWLEDGE
        if not self.context.find_tool(tool):
            if tool == SEARCH_KNOWLEDGE:
                return FlowValue("")
            if self.step.on_failure:
                raise failures.of_search(self.step.source)
            raise ModelError(
                _("This GPT needs web search. It must be set up in Settings, and on in the editor.")
            )
        query = self.values.fill(self.step.text) or self.context.question
        seen = self._use(tool, {"query": query})
        if seen.failed:
            raise failures.of_search(self.step.source)
        return FlowValue(seen.plain, seen.text)

    def call(self) -> FlowValue:
        definition = self.context.find_tool(self.step.tool)
        schema = definition.parameters if definition else {"properties": {}}
        given = {}
        for name, template in self.step.arguments.items():
            if text := self.values.fill(template):
                given[name] = text
                # What does not fit its type is refused with the call, where a card shows it.
                with suppress(ValidationError):
                    given[name] = sample(text, schema["properties"].get(name) or {})
        rest = {name: child for name, child in schema["properties"].items() if name not in given}
        if definition and self.step.fill and rest:
            required = [name for name in schema.get("required", []) if name in rest]
            task = [
                f"Give the arguments of {self.step.tool} ({definition.description}) for this: ",
                self.context.question,
            ]
            filled = self._structured(task, schema | {"properties": rest, "required": required})
            # Even if all are optional: a refund with no amount may be a refund of everything.
            if filled is None:
                raise failures.no_arguments(self.step.tool)
            given = filled | given
        seen = self._use(definition.name if definition else self.step.tool, given)
        if seen.failed or seen.denied or seen.unknown:
            raise failures.of_call(self.step.tool, seen)
        return FlowValue(seen.plain, seen.text)

    def ask_user(self) -> FlowValue:
        seen = self._use(ASK_USER, {"question": self.values.fill(self.step.text)})
        if seen.failed or seen.denied:
            raise failures.of_call(self.step.name, seen)
        return FlowValue(seen.plain, seen.text)

    def branch(self, arrows: list[Arrow]) -> Arrow:
        step = self.step
        arrow = arrows[
            0 if holds(step.test, *map(self.values.fill, (step.text, step.against))) else -1
        ]
        self.context.record_rule(self.place, self.origin, arrow.end)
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
            self.context.record_rule(
                f"{self.place}/default", StepOrigin(self.step.name, False), arrow.end
            )
        self.values[self.step.name] = FlowValue(arrow.label)
        return arrow

    def _task(self) -> list[str]:
        return self.values.pieces(self.step.text, for_model=True)

    def _use(self, tool: str, given: dict[str, Any]) -> Observation:
        call = ToolCall(id=self.place, name=tool, arguments=json.dumps(given))
        [seen] = self.context.call_tools(f"{self.place}/use", [call], self.origin)
        return seen

    def _structured(self, task: list[str], schema: dict[str, Any]) -> dict[str, Any] | None:
        """What the model gives for a schema, at the first or the second asking."""
        # The schema is in the prompt too, for servers that cannot enforce one.
        task = [*task, "\n\nReply in JSON: ", json.dumps(schema["properties"], ensure_ascii=False)]
        for place in (self.place, f"{self.place}/again"):
            turn = self.context.give_task(place, self.origin, task, schema)
            found = object_in(turn.text)
            if turn.finish in CUT_OFF:
                mistakes = ["it was cut off"]
            elif found is None:
                mistakes = ["it is no JSON object"]
            else:
                found = arguments.prune(found, schema)
                try:
                    mistakes = arguments.mistakes(found, schema)
                except ValueError as error:
                    mistakes = [str(error)]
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
