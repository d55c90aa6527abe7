"""The exceptions that refuse a message, or that end or interrupt a run."""

from django.utils.translation import gettext as _

from builder.providers.errors import ModelError
from runs.engine.models import Run


class InvalidMessage(Exception):
    """A message is empty or too long, or has a file that cannot be read."""


class ConversationBusy(Exception):
    """The conversation is being answered, or has changed since the page was drawn."""


class LimitExceeded(Exception):
    """A budget or another limit was reached. The message is written for anyone to read."""

    code = Run.ErrorCode.LIMIT_EXCEEDED


class NoRoomForFiles(LimitExceeded):
    """A message has more files, or larger ones, than its conversation or link allows."""


class TokenLimitExceeded(LimitExceeded):
    """A run has used the `max_prompt_tokens` or `max_completion_tokens` of its API call."""

    def __init__(self, code: Run.ErrorCode) -> None:
        super().__init__(f"The run has reached its {code}.")
        self.code = code


class PromptTooLong(ModelError):
    """The instructions and the last message alone do not fit the model's context."""

    def __init__(self, context_size: int) -> None:
        message = _(
            "This is too long for the model, which takes %(size)d tokens. Shorten the message "
            "or the instructions, or choose a model with a larger context."
        )
        super().__init__(message % {"size": context_size})


class RunPaused(Exception):
    """A step waits for a person or a program, so the worker lets the run go."""


class RunStopped(Exception):
    """Someone pressed Stop."""


class LeaseLost(Exception):
    """Another worker has the run now, or the run was deleted."""
