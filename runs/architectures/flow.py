"""The interpreter of flows, which runs every kind of architecture but the agent."""

import json
from collections import Counter
from dataclasses import replace
from typing import Any, assert_never

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from builder.flows.defaults import ASK_USER, QUERY_TABLE, REFERS_TO, SEARCH_KNOWLEDGE, WEB_SEARCH
from builder.flows.graph import Arrow, FlowGraph
from builder.flows.nodes import QUESTION, REFERENCE, FlowNode
from builder.functions import arguments
from builder.functions.samples import parse_typed
from builder.gpts.spec import Spec
from builder.knowledge import questions
from builder.lib.text import json_as_text
from builder.providers.errors import ModelError
from builder.providers.types import CUT_OFF, ModelResponse, ToolCall, ToolDefinition
from runs.architectures import counting, failures
from runs.architectures.context import Context, Observation, StepOrigin
from runs.architectures.failures import NodeFailed
from runs.architectures.values import (
    FlowValue,
    FlowValues,
    branch_holds,
    find_json_object,
    object_schema,
)


def flow(context: Context, spec: Spec) -> ModelResponse:
    """Follows the arrows from the first node to a reply. A valid flow always reaches one."""
    has_files = context.find_tool(SEARCH_KNOWLEDGE) is not None
    graph = FlowGraph(spec.flow(has_files))
    values = FlowValues({QUESTION: FlowValue(context.question)})
    visits: Counter[str] = Counter()
    times_taken: Counter[Arrow] = Counter()
    arrow = Arrow(start="", end=graph.first)
    # A builder's own flow takes no step but theirs.
    is_standard = not spec.architecture.steps and spec.architecture.kind != "code"
    may_count = is_standard and not spec.has_action(QUERY_TABLE)
    while True:
        node = graph.nodes[arrow.end]
        visits[node.name] += 1
        place = f"{node.name}.{visits[node.name]}"
        runner = NodeRunner(context, values, node, place, by_model=arrow.by_model)
        if node.kind == "reply":
            return runner.reply()
        exits = [way for way in graph.arrows[node.name] if way.is_open(times_taken[way])]
        try:
            arrow = runner.run(exits)
            if may_count and runner.found and counting.is_needed(context, runner.found):
                may_count = False
                runner.count()
        except NodeFailed as failure:
            if not node.on_failure:
                return failure.halt()
            arrow = runner.recover(failure, exits)
        times_taken[arrow] += 1


class NodeRunner:
    """One visit to a node, with a method for each kind of node.

    `exits` are always the arrows from the node that are still open, in the graph's order.
    """

    def __init__(
        self, context: Context, values: FlowValues, node: FlowNode, place: str, by_model: bool
    ) -> None:
        self._context = context
        self._values = values
        self._node = node
        self._place = place
        self._origin = StepOrigin(node.name, by_model)
        # What its search of knowledge gave, if it has made one.
        self.found: Observation | None = None

    def run(self, exits: list[Arrow]) -> Arrow:
        """Does what the node says, and returns the arrow to follow. Raises NodeFailed."""
        match self._node.kind:
            case "branch":
                return self._branch(exits)
            case "choose":
                return self._choose(exits)
            case "ask":
                value = self._ask()
            case "search":
                value = self._search()
            case "call":
                value = self._call()
            case "ask_user":
                value = self._ask_user()
            case "reply":
                raise ValueError("No arrow leaves a reply.")
            case unknown:
                assert_never(unknown)
        self._values[self._node.name] = value
        return exits[0]

    def recover(self, failure: NodeFailed, exits: list[Arrow]) -> Arrow:
        """Makes the failure the node's result, and returns the path for failure."""
        [arrow] = [arrow for arrow in exits if arrow.on_failure]
        self._values[self._node.name] = failure.value
        self._record_fallback("failure", arrow)
        return arrow

    def count(self) -> None:
        """Puts what a query of the tables gives with what the node's search found."""
        assert self.found
        text = counting.count(self._context, self._place, self._origin, self.found, self._object_at)
        self._values[self._node.name] = FlowValue(self.found.plain, for_model=text)

    def reply(self) -> ModelResponse:
        if not self._node.write:
            return ModelResponse(text=self._values.fill(self._node.text))
        return self._context.give_task(self._place, self._origin, self._task(), speaks=True)

    def _ask(self) -> FlowValue:
        if self._node.fields:
            return self._ask_for_fields()
        response = self._context.give_task(self._place, self._origin, self._task())
        if response.finish in CUT_OFF:
            raise failures.cut_off(self._node.name)
        return FlowValue(response.text.strip())

    def _ask_for_fields(self) -> FlowValue:
        properties = {
            name: {"type": "string", "description": description}
            for name, description in self._node.fields.items()
        }
        fields = self._ask_for_object(self._task(), object_schema(properties))
        if fields is None:
            raise failures.no_fields(self._node.name)
        return FlowValue(json.dumps(fields, ensure_ascii=False))

    def _search(self) -> FlowValue:
        source = self._node.source
        tool = WEB_SEARCH if source == "web" else SEARCH_KNOWLEDGE
        if not self._context.find_tool(tool):
            if source == "knowledge":
                return FlowValue("")
            if self._node.on_failure:
                raise failures.of_search(source)
            raise ModelError(
                _("This GPT needs web search. It must be set up in Settings, and on in the editor.")
            )
        question = self._context.question
        query = self._values.fill(self._node.text) or question
        call_arguments = {"query": query}
        # A query that a model wrote has what the question refers to already.
        referred_to = [match["name"] for match in REFERENCE.finditer(self._node.text)]
        if source == "knowledge" and (query == question or QUESTION in referred_to):
            referent = questions.referent(question, self._context.earlier_questions)
            if referent:
                call_arguments[REFERS_TO] = referent
        observation = self._call_tool(tool, call_arguments)
        if observation.failed:
            raise failures.of_search(source)
        if source == "knowledge":
            self.found = observation
        return _value_of(observation)

    def _call(self) -> FlowValue:
        definition = self._context.find_tool(self._node.tool)
        if definition:
            call_arguments = self._builders_arguments(definition.parameters.get("properties", {}))
            if self._node.fill:
                call_arguments = self._models_arguments(definition, call_arguments) | call_arguments
            observation = self._call_tool(definition.name, call_arguments)
        else:
            # The engine refuses the call, and a card shows that.
            observation = self._call_tool(self._node.tool, self._builders_arguments({}))
        if observation.failed or observation.denied or observation.unknown:
            raise failures.of_call(self._node.tool, observation)
        made = f"{self._node.tool} {json_as_text(observation.call.parsed_arguments())}"
        self._values.calls.append((self._node.name, f"{made} gave:\n{observation.text}"))
        if not self._node.fill:
            return _value_of(observation)
        # In a loop the model may fill in other arguments each time, and then needs every result.
        results = [text for name, text in self._values.calls if name == self._node.name]
        return FlowValue(observation.plain, for_model="\n\n".join(results))

    def _builders_arguments(self, properties: dict[str, Any]) -> dict[str, Any]:
        """The node's own arguments, filled in and converted to their parameters' types."""
        converted = {}
        for name, template in self._node.arguments.items():
            text = self._values.fill(template)
            if not text:
                continue
            try:
                converted[name] = parse_typed(text, properties.get(name) or {})
            except ValidationError:
                # What does not fit its type is refused with the call, where a card shows it.
                converted[name] = text
        return converted

    def _models_arguments(
        self, definition: ToolDefinition, builders_arguments: dict[str, Any]
    ) -> dict[str, Any]:
        """The model's arguments for the parameters that the builder's do not cover."""
        schema = definition.parameters
        missing = {
            name: parameter
            for name, parameter in schema.get("properties", {}).items()
            if name not in builders_arguments
        }
        if not missing:
            return {}
        required = [name for name in schema.get("required", []) if name in missing]
        task = [
            *(f"{text}\n\n" for _name, text in self._values.calls),
            f"Give the arguments of {self._node.tool} ({definition.description}) for this: ",
            self._context.question,
        ]
        filled = self._ask_for_object(task, schema | {"properties": missing, "required": required})
        # Even if all are optional: a refund with no amount may be a refund of everything.
        if filled is None:
            raise failures.no_arguments(self._node.tool)
        return filled

    def _ask_user(self) -> FlowValue:
        observation = self._call_tool(ASK_USER, {"question": self._values.fill(self._node.text)})
        if observation.failed or observation.denied:
            raise failures.of_call(self._node.name, observation)
        return _value_of(observation)

    def _branch(self, exits: list[Arrow]) -> Arrow:
        value = self._values.fill(self._node.text)
        against = self._values.fill(self._node.against)
        # "Yes" is first and "no" is last. Once "yes" has reached its limit, "no" is both.
        arrow = exits[0] if branch_holds(self._node.test, value, against) else exits[-1]
        self._context.record_rule(self._place, self._origin, arrow.end)
        return arrow

    def _choose(self, exits: list[Arrow]) -> Arrow:
        arrows = {arrow.label: arrow for arrow in exits}
        choice = self._models_choice(list(arrows))
        if choice:
            arrow = arrows[choice]
        else:
            arrow = replace(arrows[self._node.default], by_model=False)
            self._record_fallback("default", arrow)
        self._values[self._node.name] = FlowValue(arrow.label)
        return arrow

    def _models_choice(self, names: list[str]) -> str | None:
        """The option that the model chose; None if there was only one, or it chose none."""
        if len(names) < 2:
            return None
        options = [option for option in self._node.options if option.name in names]
        lines = [f"- {option.name}: {option.when}" for option in options]
        task = ["The options:\n", "\n".join(lines), "\n\n", *self._task()]
        schema = object_schema({"choice": {"type": "string", "enum": names}})
        reply = self._ask_for_object(task, schema)
        if not reply:
            return None
        return str(reply["choice"])

    def _task(self) -> list[str]:
        return self._values.pieces(self._node.text, for_model=True)

    def _record_fallback(self, reason: str, arrow: Arrow) -> None:
        origin = StepOrigin(self._node.name, by_model=False)
        self._context.record_rule(f"{self._place}/{reason}", origin, arrow.end)

    def _call_tool(self, name: str, call_arguments: dict[str, Any]) -> Observation:
        call = ToolCall(id=self._place, name=name, arguments=json.dumps(call_arguments))
        [observation] = self._context.call_tools(f"{self._place}/use", [call], self._origin)
        return observation

    def _ask_for_object(self, task: list[str], schema: dict[str, Any]) -> dict[str, Any] | None:
        return self._object_at(self._place, task, schema)

    def _object_at(
        self, first_place: str, task: list[str], schema: dict[str, Any]
    ) -> dict[str, Any] | None:
        """The model's object for a schema; None if it gives no valid one in two attempts."""
        # The schema is in the prompt too, for servers that cannot enforce one.
        task = [*task, "\n\nReply in JSON: ", json.dumps(schema["properties"], ensure_ascii=False)]
        for place in (first_place, f"{first_place}/again"):
            response = self._context.give_task(place, self._origin, task, schema)
            try:
                return _valid_object(response, schema)
            except ValueError as mistakes:
                task = [*task, f"\n\nYour last reply was not valid: {mistakes}"]
        return None


def _valid_object(response: ModelResponse, schema: dict[str, Any]) -> dict[str, Any]:
    """The JSON object in a response. Raises ValueError, in words for the model, if it is wrong."""
    if response.finish in CUT_OFF:
        raise ValueError("it was cut off")
    parsed = find_json_object(response.text)
    if parsed is None:
        raise ValueError("it is no JSON object")
    pruned: dict[str, Any] = arguments.prune(parsed, schema)
    mistakes = arguments.errors_in(pruned, schema)
    if mistakes:
        raise ValueError("; ".join(mistakes))
    return pruned


def _value_of(observation: Observation) -> FlowValue:
    return FlowValue(observation.plain, for_model=observation.text)
