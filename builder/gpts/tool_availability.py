"""Which built-in tools this server can offer, and why it cannot offer the others."""

from dataclasses import dataclass

from django.utils.functional import Promise
from django.utils.translation import gettext as _

from builder.functions.models import Services
from builder.gpts.spec import Spec
from builder.gpts.tool_catalog import SWITCHES, Service
from builder.sandbox import pool


@dataclass(frozen=True)
class SwitchState:
    """One switch, as the editor shows it for one spec."""

    name: str
    label: Promise
    about: Promise
    on: bool
    # What must be set up before it can work; empty if nothing.
    missing: str


def switch_states(spec: Spec) -> list[SwitchState]:
    missing = _missing_services()
    return [
        SwitchState(
            name=name,
            label=switch.label,
            about=switch.description,
            on=name in spec.tools,
            missing=missing.get(switch.needs, ""),
        )
        for name, switch in SWITCHES.items()
    ]


def _missing_services() -> dict[Service | None, str]:
    services = Services.get()
    missing: dict[Service | None, str] = {"sandbox": str(pool.unavailable_reason())}
    if not services.search_service:
        missing["web_search"] = _(
            "It needs a search service, which an admin sets up under Settings → Capabilities."
        )
    if not services.image_connection:
        missing["image_model"] = _(
            "It needs an image model, which an admin chooses under Settings → Capabilities."
        )
    return missing
