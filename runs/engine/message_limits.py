"""The limits on what a person types. A text is taken whole or refused, and never cut."""

from django.utils.translation import gettext as _

from builder.lib.text import truncate_to_tokens
from runs.engine.errors import InvalidMessage
from runs.engine.prompt.fitting import MAX_RESULT_TOKENS

MAX_LENGTH = 200_000
# One message must not be able to spend much of a link's budget.
MAX_LENGTH_BY_LINK = 32_000
MAX_REPLY_LENGTH = 32_000


def check_message(text: str, by_link: bool = False) -> None:
    limit = MAX_LENGTH_BY_LINK if by_link else MAX_LENGTH
    if len(text) > limit:
        message = _("A message may have up to %(limit)s characters.")
        raise InvalidMessage(message % {"limit": f"{limit:,}"})


def check_reply(text: str) -> None:
    """Refuses a reply to a waiting step that the model would not get whole.

    It becomes a tool's result, of which the model gets only so many tokens, and Chinese takes more.
    """
    limit = len(truncate_to_tokens(text[:MAX_REPLY_LENGTH], MAX_RESULT_TOKENS))
    if len(text) > limit:
        message = _("This reply may have up to %(limit)s characters.")
        raise InvalidMessage(message % {"limit": f"{limit:,}"})
