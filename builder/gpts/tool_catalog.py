"""The built-in tools, as the editor shows them."""

from dataclasses import dataclass

from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _

from builder.functions.models import Services
from builder.gpts.spec import Spec
from builder.sandbox import pool

ALL = {
    "code_interpreter": (
        _("Code interpreter"),
        _("Runs Python on attached files, to work things out and draw charts."),
    ),
    "web_search": (_("Web search"), _("Searches the web, and cites what it finds.")),
    "browse": (_("Browse"), _("Reads pages that a person names, or that a search finds.")),
    "image": (_("Image generation"), _("Draws a picture from a description.")),
    "plan": (_("Plan"), _("Keeps a task list in the chat, and ticks it off.")),
    "memory": (_("Memory"), _("Remembers facts about each person, who can see and delete them.")),
}


@dataclass(frozen=True)
class Switch:
    name: str
    label: Promise
    about: Promise
    on: bool
    missing: Promise | str


def of(spec: Spec) -> list[Switch]:
    services = Services.get()
    missing: dict[str, Promise | str] = {"code_interpreter": pool.why_not()}
    if not services.engine:
        missing["web_search"] = _(
            "It needs a search service, which an admin sets up under Settings → Tools."
        )
    if not services.image_connection:
        missing["image"] = _(
            "It needs an image model, which an admin chooses under Settings → Tools."
        )
    return [Switch(name, *ALL[name], name in spec.tools, missing.get(name, "")) for name in ALL]
