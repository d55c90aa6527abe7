"""Changes a request that a server has refused into one that it will take."""

import re
from dataclasses import replace
from functools import lru_cache

from builder.providers import complaints
from builder.providers.apis.base import ModelApi
from builder.providers.errors import HttpError
from builder.providers.overflow import MAX_READ_CHARACTERS
from builder.providers.types import Prompt


@lru_cache(maxsize=256)
def known_quirks(base_url: str, api: ModelApi, model: str) -> dict[str, str]:
    """What this process has learnt of a model, which spares later calls the refusal."""
    return {}


class AdaptiveRequest:
    """The request for one prompt, as the server's complaints have left it so far."""

    def __init__(self, base_url: str, api: ModelApi, model: str, prompt: Prompt) -> None:
        self._api = api
        self._model = model
        self._known_quirks = known_quirks(base_url, api, model)
        self._prompt = replace(prompt, quirks=dict(self._known_quirks))
        self.current = api.build_request(model, self._prompt)

    def adapt(self, error: HttpError) -> bool:
        """Makes one change that the error calls for. Returns whether there was one to make."""
        if error.status not in (400, 422):
            return False
        complaint = str(error.body)
        return (
            self._allow_for_quirk(complaint[:MAX_READ_CHARACTERS])
            or self._rename_or_drop_parameter(complaint)
            or self._drop_optional_setting(error)
        )

    def remember_quirks(self) -> None:
        """Call this once the server has taken the request."""
        for name, value in self._prompt.quirks.items():
            if self._api.quirks[name].is_lasting:
                self._known_quirks[name] = value

    def _allow_for_quirk(self, complaint: str) -> bool:
        for name, quirk in self._api.quirks.items():
            match = re.search(quirk.complaint, complaint, re.IGNORECASE)
            if not match or name in self._prompt.quirks:
                continue
            quirks = self._prompt.quirks | {name: match[match.lastindex or 0]}
            if self._rebuild(replace(self._prompt, quirks=quirks)):
                return True
        return False

    def _rename_or_drop_parameter(self, complaint: str) -> bool:
        request = self.current
        for name, alternative in self._api.alternative_names.items():
            if alternative in complaint and name in request.settings:
                request.settings[alternative] = request.settings.pop(name)
                return True
        for name, pattern in self._api.optional_parameters.items():
            if name in request.parameters and re.search(pattern, complaint):
                del request.parameters[name]
                return True
        return False

    def _drop_optional_setting(self, error: HttpError) -> bool:
        refused = complaints.refused_setting(error.body, self.current.settings)
        if refused not in self._prompt.optional_settings:
            return False
        settings = {name: value for name, value in self._prompt.settings.items() if name != refused}
        return self._rebuild(replace(self._prompt, settings=settings))

    def _rebuild(self, prompt: Prompt) -> bool:
        """Goes on with this prompt, unless it makes the same request."""
        request = self._api.build_request(self._model, prompt)
        if request == self._api.build_request(self._model, self._prompt):
            return False
        self._prompt = prompt
        self.current = request
        return True
