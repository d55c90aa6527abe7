"""The text that a person sends to a GPT. It is taken whole or refused, and never cut."""

from django.http import HttpRequest
from django.utils.translation import gettext as _

from builder.lib.text import shorten, storable
from runs.engine.prompt import MAX_RESULT_TOKENS

MAX_LENGTH = 200_000
# One message must not be able to spend much of a link's budget.
MAX_LENGTH_BY_LINK = 32_000
MAX_REPLY_LENGTH = 32_000


def read(request: HttpRequest) -> str:
    return storable(request.POST.get("text", "")).replace("\r\n", "\n").strip()


def too_long(text: str, limit: int) -> str:
    """What to tell the person, if the text is too long."""
    if len(text) <= limit:
        return ""
    return _("A message may have up to %(limit)s characters.") % {"limit": f"{limit:,}"}


def reply_too_long(text: str) -> str:
    """What to tell the person, if their reply to a waiting step is too long.

    It is a tool's result, of which the model gets only so many tokens, and Chinese takes more.
    """
    limit = len(shorten(text[:MAX_REPLY_LENGTH], MAX_RESULT_TOKENS))
    if len(text) <= limit:
        return ""
    return _("This reply may have up to %(limit)s characters.") % {"limit": f"{limit:,}"}
