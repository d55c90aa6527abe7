"""The default flow of each kind of architecture, made from the tools that the GPT has."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from django.utils.translation import gettext as _

from builder.flows.nodes import (
    QUESTION,
    ArchitectureKind,
    FlowNode,
    NodeOption,
    SearchSource,
    reference,
)
from builder.functions.names import unique, wire_name

# The built-in tools that `search` and `ask_user` nodes call.
SEARCH_KNOWLEDGE = "search_knowledge"
WEB_SEARCH = "web_search"
ASK_USER = "ask_user"

ANSWER_FROM_PASSAGES = "Answer from these passages, and say so if they do not help: {{question}}"
WRITE_QUERY = "Write one short search query for this message, and nothing else: {{question}}"
# How much of a tool's description a router shows the model.
MAX_OPTION_LENGTH = 200


@dataclass(frozen=True)
class ToolSignature:
    """A function or a built-in tool, as a node can call it."""

    description: str
    parameters: list[str]
    required: list[str]


ToolSignatures = Mapping[str, ToolSignature]


def default_nodes(kind: ArchitectureKind, tools: ToolSignatures) -> list[FlowNode]:
    """The flow that runs until the builder edits it, for any kind but the agent.

    A search node finds nothing, and leaves no card, where there is nothing to search.
    """
    return DEFAULT_FLOWS[kind](tools)


def _code(tools: ToolSignatures) -> list[FlowNode]:
    apology = _("I found nothing about that. Try other words.")
    return [
        FlowNode(name="passages", kind="search", text="{{question}}"),
        FlowNode(name="none_found", kind="branch", text="{{passages}}", then="sorry"),
        FlowNode(name="reply", kind="reply", text="{{passages}}"),
        FlowNode(name="sorry", kind="reply", text=apology),
    ]


def _single(tools: ToolSignatures) -> list[FlowNode]:
    search = FlowNode(name="passages", kind="search", text="{{question}}")
    return [search, _reply_from([search], tools)]


def _chain(tools: ToolSignatures) -> list[FlowNode]:
    searches = []
    if not _searches_only_web(tools):
        searches.append(FlowNode(name="passages", kind="search", text="{{query}}"))
    if WEB_SEARCH in tools:
        searches.append(FlowNode(name="pages", kind="search", source="web", text="{{query}}"))
    # The flow can go on without a query, as a search that is given none takes the question.
    query = FlowNode(name="query", kind="ask", text=WRITE_QUERY, on_failure=searches[0].name)
    return [query, *searches, _reply_from(searches, tools)]


def _router(tools: ToolSignatures) -> list[FlowNode]:
    options = [
        NodeOption(name="answer", when="It needs nothing else, as a greeting does.", to="answer")
    ]
    routes = []
    taken_names = {"route", "answer", "reply", QUESTION}
    for tool, signature in tools.items():
        name = unique(wire_name(tool, []), taken_names)
        taken_names.add(name)
        description = " ".join(signature.description.split())[:MAX_OPTION_LENGTH]
        options.append(NodeOption(name=name, when=description or tool, to=name))
        routes.append(_route_to(tool, name))

    choice = FlowNode(
        name="route",
        kind="choose",
        text="What is needed to answer this? {{question}}",
        options=options,
        default=SEARCH_KNOWLEDGE if SEARCH_KNOWLEDGE in tools else "answer",
    )
    nodes = [choice, FlowNode(name="answer", kind="reply", write=True), *routes]
    if routes:
        # Only one route is taken, so the results of the others are empty.
        results = "".join(reference(route.name) for route in routes)
        prompt = f"Result:\n{results}\n\nAnswer from this result: {reference(QUESTION)}"
        reply = FlowNode(name="reply", kind="reply", write=True)
        # Assigned, and so not validated: with many tools it is longer than a builder may write.
        reply.text = prompt
        nodes.append(reply)
    return nodes


def _route_to(tool: str, name: str) -> FlowNode:
    """The node of a router that uses this tool."""
    if tool == SEARCH_KNOWLEDGE:
        return FlowNode(name=name, kind="search", text="{{question}}", next="reply")
    if tool == WEB_SEARCH:
        return FlowNode(name=name, kind="search", source="web", text="{{question}}", next="reply")
    return FlowNode(name=name, kind="call", tool=tool, fill=True, next="reply")


def _machine(tools: ToolSignatures) -> list[FlowNode]:
    source: SearchSource = "web" if _searches_only_web(tools) else "knowledge"
    search = FlowNode(name="passages", kind="search", source=source, text="{{question}}")
    judge = FlowNode(
        name="judge",
        kind="choose",
        text="{{passages}}\n\n{{more}}\n\nDo these passages answer this? {{question}}",
        options=[
            NodeOption(name="answer", when="They do, or it needs no passages.", to="reply"),
            NodeOption(name="search_again", when="They do not.", to="query", times=2),
        ],
        default="answer",
    )
    query = FlowNode(
        name="query",
        kind="ask",
        text="Use other words than before. {{query}}\n" + WRITE_QUERY,
        on_failure="more",
    )
    more = FlowNode(name="more", kind="search", source=source, text="{{query}}", next="judge")
    return [search, judge, query, more, _reply_from([search, more], tools)]


def _searches_only_web(tools: ToolSignatures) -> bool:
    return WEB_SEARCH in tools and SEARCH_KNOWLEDGE not in tools


def _reply_from(searches: list[FlowNode], tools: ToolSignatures) -> FlowNode:
    """The node in which the model answers from what these searches found."""
    paragraphs = [reference(search.name) for search in searches]
    if SEARCH_KNOWLEDGE in tools or WEB_SEARCH in tools:
        paragraphs.append(ANSWER_FROM_PASSAGES)
    return FlowNode(name="reply", kind="reply", write=True, text="\n\n".join(paragraphs))


DEFAULT_FLOWS: dict[ArchitectureKind, Callable[[ToolSignatures], list[FlowNode]]] = {
    "code": _code,
    "single": _single,
    "chain": _chain,
    "router": _router,
    "machine": _machine,
}
