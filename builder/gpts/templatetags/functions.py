"""What the editor's list of functions needs."""

from django import template

from builder.functions.kinds import FunctionKind
from builder.functions.registry import KINDS
from builder.gpts.transfer import secret_removal

register = template.Library()
register.filter("missing_keys", secret_removal.missing_key_notes_for)


@register.simple_tag
def function_kinds() -> list[FunctionKind]:
    return list(KINDS.values())
