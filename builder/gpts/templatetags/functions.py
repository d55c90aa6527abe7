"""What the editor's list of functions needs."""

from dataclasses import dataclass

from django import template
from django.utils.translation import gettext as _

from builder.functions.base import BaseFunction
from builder.functions.registry import KINDS
from builder.gpts import action_references
from builder.gpts.spec import Spec
from builder.gpts.transfer import secret_removal

register = template.Library()


@dataclass(frozen=True)
class FunctionRow:
    """One function in the editor's list."""

    function: BaseFunction
    icon: str
    # Whether it asks first, in words. Empty if it only reads and does not ask.
    approval: str
    missing_keys: list[str]
    # The steps and checks that use it, in words.
    users: str


@register.simple_tag
def function_rows(spec: Spec) -> list[FunctionRow]:
    users = action_references.users_by_function(spec)
    return [
        FunctionRow(
            function=function,
            icon=KINDS[function.kind].icon,
            approval=_approval(function),
            missing_keys=secret_removal.missing_key_notes_for(function),
            users=users.get(function.id, ""),
        )
        for function in spec.functions
    ]


def _approval(function: BaseFunction) -> str:
    actions = function.actions()
    count = sum(action.asks_first for action in actions)
    if count == 0:
        if all(action.read_only for action in actions):
            return ""
        return _("Acts without asking")
    if count == len(actions):
        return _("Asks first")
    return _("Asks first: %(count)s of %(total)s") % {"count": count, "total": len(actions)}
