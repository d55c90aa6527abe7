"""The limits on all the model calls of one run together."""

from django.utils.translation import gettext as _

from builder.providers.errors import ModelError
from runs.engine.errors import TokenLimitExceeded
from runs.engine.journal import Journal
from runs.engine.models import Run, Step

MAX_MODEL_CALLS = 300


class RunLimits:
    """Counts a run's model calls and tokens, since the API request that last resumed it."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._options = journal.lease.run.options

    def check_model_calls(self) -> None:
        if sum(step.kind == Step.Kind.MODEL for step in self._steps()) >= MAX_MODEL_CALLS:
            message = _("This answer has called the model %(limit)s times, which is the limit.")
            raise ModelError(message % {"limit": MAX_MODEL_CALLS})

    def has_called_model(self) -> bool:
        steps = [step for step in self._steps() if step.kind == Step.Kind.MODEL]
        return any(step.status == Step.Status.DONE for step in steps)

    def prompt_tokens_left(self) -> int | None:
        """None where there is no limit. Raises TokenLimitExceeded where none are left."""
        used = sum(step.prompt_tokens for step in self._steps())
        return _left(self._options.max_prompt_tokens, used, Run.ErrorCode.MAX_PROMPT_TOKENS)

    def completion_tokens_left(self) -> int | None:
        """None where there is no limit. Raises TokenLimitExceeded where none are left."""
        used = sum(step.completion_tokens for step in self._steps())
        return _left(self._options.max_completion_tokens, used, Run.ErrorCode.MAX_COMPLETION_TOKENS)

    def _steps(self) -> list[Step]:
        steps = self._journal.steps.values()
        return [step for step in steps if step.position >= self._options.since]


def _left(limit: int | None, used: int, code: Run.ErrorCode) -> int | None:
    if not limit:
        return None
    if used >= limit:
        raise TokenLimitExceeded(code)
    return limit - used
