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
# A default flow calls this one after a search, where a question asks for a figure.
QUERY_TABLE = "query_table"
# What it says of an empty result.
NO_ROWS = "No row matches."
# The argument in which a search of knowledge gets the earlier messages that its query may lean on.
REFERS_TO = "refers_to"

ANSWER_FROM_PASSAGES = "Answer from these passages, and say so if they do not help: {{question}}"
WRITE_QUERY = "Write one short search query for this message, and nothing else: {{question}}"
WHAT_IS_NEXT = "What is still needed to answer this? Repeat nothing that is done: {{question}}"
ANSWER_FROM_RESULTS = "Answer this, using what is above where it helps: {{question}}"
# How much of a tool's description a choice shows the model.
MAX_OPTION_LENGTH = 200
# How many tools the default state machine may use for one answer.
MACHINE_TOOL_USES = 3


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
    tool_options, routes = _routes(tools, taken_names={"route", "answer", "reply"}, then="reply")
    options += tool_options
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


def _routes(
    tools: ToolSignatures, taken_names: set[str], then: str
) -> tuple[list[NodeOption], list[FlowNode]]:
    """For each tool, an option of a choice and the node that it leads to."""
    taken_names = {QUESTION, *taken_names}
    options = []
    routes = []
    for tool, signature in tools.items():
        name = unique(wire_name(tool, []), taken_names)
        taken_names.add(name)
        description = " ".join(signature.description.split())[:MAX_OPTION_LENGTH]
        options.append(NodeOption(name=name, when=description or tool, to=name))
        routes.append(_route_to(tool, name, then))
    return options, routes


def _route_to(tool: str, name: str, then: str) -> FlowNode:
    """The node that uses this tool."""
    if tool == SEARCH_KNOWLEDGE:
        return FlowNode(name=name, kind="search", text="{{question}}", next=then)
    if tool == WEB_SEARCH:
        return FlowNode(name=name, kind="search", source="web", text="{{question}}", next=then)
    return FlowNode(name=name, kind="call", tool=tool, fill=True, next=then)


def _machine(tools: ToolSignatures) -> list[FlowNode]:
    source: SearchSource = "web" if _searches_only_web(tools) else "knowledge"
    search = FlowNode(name="passages", kind="search", source=source, text="{{question}}")
    query = FlowNode(
        name="query",
        kind="ask",
        text="Use other words than before. {{query}}\n" + WRITE_QUERY,
        on_failure="more",
    )
    more = FlowNode(name="more", kind="search", source=source, text="{{query}}", next="judge")
    searched = WEB_SEARCH if source == "web" else SEARCH_KNOWLEDGE
    others = {name: signature for name, signature in tools.items() if name != searched}
    if others:
        return _machine_with_tools(search, [query, more] if searched in tools else [], others)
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
    return [search, judge, query, more, _reply_from([search, more], tools)]


def _machine_with_tools(
    search: FlowNode, search_again: list[FlowNode], tools: ToolSignatures
) -> list[FlowNode]:
    """A machine whose judge may also use a tool, and is then asked again."""
    options = [NodeOption(name="answer", when="Nothing more is needed.", to="reply")]
    found = "{{passages}}\n\n"
    if search_again:
        when = "It needs other passages."
        options.append(NodeOption(name="search_again", when=when, to="query", times=2))
        found += "{{more}}\n\n"
    taken_names = {"passages", "judge", "query", "more", "again", "reply", "answer", "search_again"}
    tool_options, routes = _routes(tools, taken_names, then="again")
    found += "Results so far:\n" + "\n".join(reference(route.name) for route in routes)

    judge = FlowNode(
        name="judge", kind="choose", options=[*options, *tool_options], default="answer"
    )
    # Every text contains the empty one, so only its limit ends this loop. All tools share it.
    again = FlowNode(
        name="again",
        kind="branch",
        text="{{judge}}",
        test="contains",
        then="judge",
        times=MACHINE_TOOL_USES - 1,
    )
    reply = FlowNode(name="reply", kind="reply", write=True)
    # Assigned, and so not validated: with many tools they are longer than a builder may write.
    judge.text = f"{found}\n\n{WHAT_IS_NEXT}"
    reply.text = f"{found}\n\n{ANSWER_FROM_RESULTS}"
    return [search, judge, *search_again, *routes, again, reply]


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
