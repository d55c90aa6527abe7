"""Which model answers in a run, and what is tried after a call to it has failed."""

import logging
from dataclasses import replace

from django.utils.functional import cached_property
from django.utils.translation import gettext as _

from builder.providers.errors import ModelError
from builder.providers.model_settings import TUNING_SETTINGS
from builder.providers.models import Model
from builder.providers.overflow import Overflow
from builder.providers.types import Prompt, estimate_tokens
from runs.engine.errors import PromptTooLong
from runs.engine.prompt.fitting import prompt_room

logger = logging.getLogger(__name__)

# How often a run makes its prompt shorter for one model.
MAX_OVERFLOWS = 6


class ModelChoice:
    """The GPT's own model, or the fallback once that is out of service.

    `model.context_size` is what prompts are fitted to. It can be less than the stored size, where
    the server counts more tokens than we do.
    """

    def __init__(self, label: str, may_fall_back: bool) -> None:
        self._label = label
        self._may_fall_back = may_fall_back
        # Why the GPT's own model is not used, once it is not.
        self._outage = ""
        self._overflows = 0
        self._max_reply_tokens: int | None = None

    @cached_property
    def model(self) -> Model:
        return Model.objects.resolve(self._label)

    @property
    def is_fallback(self) -> bool:
        return bool(self._outage)

    def adjust(self, prompt: Prompt) -> Prompt:
        """The prompt, with its settings as this model can take them."""
        if self._max_reply_tokens and "max_tokens" in prompt.settings:
            max_tokens = min(prompt.settings["max_tokens"], self._max_reply_tokens)
            prompt = replace(prompt, settings=prompt.settings | {"max_tokens": max_tokens})
        if self.is_fallback:
            # They were chosen for another model.
            prompt = replace(prompt, optional_settings=TUNING_SETTINGS)
        return prompt

    def recover(self, error: ModelError, prompt: Prompt) -> bool:
        """Makes ready for another call, with a new prompt. Returns False if none would help."""
        if error.overflow:
            return self._make_room(error.overflow, prompt)
        return error.is_outage and self._fall_back(error)

    def explained(self, error: ModelError) -> ModelError:
        """The error that ends the calls. One of the fallback's must not pass for the other's."""
        if not self.is_fallback:
            return error
        message = _("%(outage)s The fallback model, %(model)s, failed too: %(error)s")
        values = {"outage": self._outage, "model": self.model.label, "error": error}
        return error.reworded(message % values)

    def too_long(self, error: ModelError) -> ModelError:
        """What to report where no new prompt fits, after this error."""
        if error.overflow and error.overflow.limit:
            return PromptTooLong(error.overflow.limit)
        return error

    def _make_room(self, overflow: Overflow, prompt: Prompt) -> bool:
        model = self.model
        self._overflows += 1
        # A built-in model is started with its size.
        if self._overflows > MAX_OVERFLOWS or model.file:
            return False
        if overflow.limit:
            model.context_size = min(model.context_size, overflow.limit)
            # An error can quote the request, and so a number that the asker chose.
            if str(overflow.limit) not in str(prompt).replace(",", ""):
                model.lower_stored_context_size(overflow.limit)
        tokens = estimate_tokens(prompt.messages, prompt.tools)
        room = prompt_room(model.context_size)
        # Some servers want room for the longest reply that is allowed.
        reply_room = model.context_size - min(tokens * 5 // 4, room)
        if prompt.settings.get("max_tokens", 0) > reply_room:
            self._max_reply_tokens = reply_room
        elif tokens <= room:
            # The server has named no limit, or it counts more tokens than we do.
            model.context_size = tokens if overflow.limit else tokens * 2 // 3
            while prompt_room(model.context_size) > tokens * 3 // 4:
                model.context_size = model.context_size * 9 // 10
        return True

    def _fall_back(self, error: ModelError) -> bool:
        fallback = Model.objects.fallback() if self._may_fall_back else None
        if not fallback or fallback == self.model or self.is_fallback:
            return False
        logger.warning("%s answers, as %s failed: %s", fallback.label, self.model.label, error)
        self.model = fallback
        self._outage = str(error)
        self._overflows = 0
        self._max_reply_tokens = None
        return True
