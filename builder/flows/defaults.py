"""Each rung as it comes, made from what the GPT has."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from builder.flows.nodes import ArchitectureKind, FlowNode, NodeOption
from builder.functions.names import unique, wire_name

# The built-in tools that a flow's own kinds of step call.
SEARCH_KNOWLEDGE = "search_knowledge"
WEB_SEARCH = "web_search"
ASK_USER = "ask_user"

FROM_PASSAGES = "{}\n\nAnswer from these passages, and say so if they do not help: {{{{question}}}}"
REWRITE = "Write one short search query for this message, and nothing else: {{question}}"


@dataclass(frozen=True)
class ToolSignature:
    """A function or a built-in tool, as a step can call it."""

    description: str
    parameters: list[str]
    required: list[str]


def default_steps(rung: ArchitectureKind, tools: Mapping[str, ToolSignature]) -> list[FlowNode]:
    """Search steps find nothing, and leave no card, where there is nothing to search."""
    return {
        "code": _code,
        "single": _single,
        "chain": _chain,
        "router": _router,
        "machine": _machine,
    }[rung](tools)


def _code(tools: Mapping[str, ToolSignature]) -> list[FlowNode]:
    return [
        FlowNode(name="passages", kind="search", text="{{question}}"),
        FlowNode(name="none_found", kind="branch", text="{{passages}}", then="sorry"),
        FlowNode(name="reply", kind="reply", text="{{passages}}"),
        FlowNode(
            name="sorry", kind="reply", text=_("I found nothing about that. Try other words.")
        ),
    ]


def _single(tools: Mapping[str, ToolSignature]) -> list[FlowNode]:
    return [
        FlowNode(name="passages", kind="search", text="{{question}}"),
        _reply(tools, "passages"),
    ]


def _chain(tools: Mapping[str, ToolSignature]) -> list[FlowNode]:
    searches = [FlowNode(name="passages", kind="search", text="{{query}}")]
    if WEB_SEARCH in tools:
        web = FlowNode(name="pages", kind="search", source="web", text="{{query}}")
        searches = [*searches, web] if SEARCH_KNOWLEDGE in tools else [web]
    reply = _reply(tools, *(step.name for step in searches))
    # A search that is given no query takes the question.
    query = FlowNode(name="query", kind="ask", text=REWRITE, on_failure=searches[0].name)
    return [query, *searches, reply]


def _router(tools: Mapping[str, ToolSignature]) -> list[FlowNode]:
    options = [
        NodeOption(name="answer", when="It needs nothing else, as a greeting does.", to="answer")
    ]
    branches: list[FlowNode] = []
    taken = {"route", "answer", "reply", "question"}
    for tool, about in tools.items():
        taken.add(name := unique(wire_name(tool, []), taken))
        options.append(
            NodeOption(name=name, when=" ".join(about.description.split())[:200] or tool, to=name)
        )
        how: dict[str, Any] = {"kind": "call", "tool": tool, "fill": True}
        if tool in (SEARCH_KNOWLEDGE, WEB_SEARCH):
            how = {
                "kind": "search",
                "text": "{{question}}",
                "source": "web" if tool == WEB_SEARCH else "knowledge",
            }
        branches.append(FlowNode(name=name, next="reply", **how))
    default = SEARCH_KNOWLEDGE if SEARCH_KNOWLEDGE in tools else "answer"
    results = "".join(f"{{{{{step.name}}}}}" for step in branches)
    reply = FlowNode(name="reply", kind="reply", write=True)
    reply.text = f"Result:\n{results}\n\nAnswer from this result: {{{{question}}}}"
    return [
        FlowNode(
            name="route",
            kind="choose",
            text="What is needed to answer this? {{question}}",
            options=options,
            default=default,
        ),
        FlowNode(name="answer", kind="reply", write=True),
        *branches,
        *([reply] if branches else []),
    ]


def _machine(tools: Mapping[str, ToolSignature]) -> list[FlowNode]:
    source: Any = "web" if WEB_SEARCH in tools and SEARCH_KNOWLEDGE not in tools else "knowledge"
    options = [
        NodeOption(name="answer", when="They do, or it needs no passages.", to="reply"),
        NodeOption(name="search_again", when="They do not.", to="query", times=2),
    ]
    judging = "{{passages}}\n\n{{more}}\n\nDo these passages answer this? {{question}}"
    rewording = f"Use other words than before. {{{{query}}}}\n{REWRITE}"
    return [
        FlowNode(name="passages", kind="search", source=source, text="{{question}}"),
        FlowNode(name="judge", kind="choose", text=judging, options=options, default="answer"),
        FlowNode(name="query", kind="ask", text=rewording, on_failure="more"),
        FlowNode(name="more", kind="search", source=source, text="{{query}}", next="judge"),
        _reply(tools, "passages", "more"),
    ]


def _reply(tools: Mapping[str, ToolSignature], *names: str) -> FlowNode:
    found = "\n\n".join(f"{{{{{name}}}}}" for name in names)
    can_search = SEARCH_KNOWLEDGE in tools or WEB_SEARCH in tools
    return FlowNode(
        name="reply",
        kind="reply",
        write=True,
        text=FROM_PASSAGES.format(found) if can_search else found,
    )
