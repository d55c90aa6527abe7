"""The built-in tools that a builder can switch on, as the editor and the spec know them.

What each one does is in `runs.tools.registry`, under the same name.
"""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _

from builder.flows.defaults import ToolSignature

# What must be set up on the server before a tool can work.
Service = Literal["sandbox", "web_search", "image_model"]


@dataclass(frozen=True)
class Switch:
    """A checkbox in the editor, which gives the GPT one or more built-in tools."""

    label: Promise
    description: Promise
    needs: Service | None = None
    # By name, those of its tools that a step of a flow can call.
    flow_tools: dict[str, ToolSignature] = field(default_factory=dict)


def _called_when(description: str, parameter: str) -> ToolSignature:
    return ToolSignature(description, parameters=[parameter], required=[parameter])


SWITCHES = {
    "code_interpreter": Switch(
        _("Code interpreter"),
        _("Analyses files, calculates and draws charts."),
        needs="sandbox",
        flow_tools={
            "run_python": _called_when("It needs Python: a calculation or a chart.", "code")
        },
    ),
    "web_search": Switch(
        _("Web search"),
        _("Searches the web, and cites what it finds."),
        needs="web_search",
        flow_tools={"web_search": _called_when("It needs a search of the web.", "query")},
    ),
    "browse": Switch(
        _("Browse"),
        _("Reads web pages that are named or found."),
        flow_tools={"browse": _called_when("It needs a web page that the user named.", "url")},
    ),
    "image": Switch(
        _("Image generation"),
        _("Draws a picture from a description."),
        needs="image_model",
        flow_tools={"generate_image": _called_when("It asks for a picture.", "prompt")},
    ),
    "plan": Switch(_("Plan"), _("Keeps a task list, and ticks it off.")),
    "memory": Switch(
        _("Memory"),
        _("Remembers facts about each person."),
        flow_tools={
            "remember": _called_when("It gives a fact to remember about the user.", "fact")
        },
    ),
}

# Every GPT that has files has this tool, so it has no switch.
KNOWLEDGE_SEARCH = _called_when(
    "It needs facts from the files: rules, prices, guides and the like.", "query"
)

if TYPE_CHECKING:
    SwitchName = str
else:
    SwitchName = Literal[tuple(SWITCHES)]
