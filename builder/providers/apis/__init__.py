"""The table of model APIs. `base.py` says what each one implements."""

from django.utils.module_loading import import_string

from builder.providers.apis.base import ModelApi

# Connections store these names, of at most 20 characters, and GPTSMITH_MODEL_API takes them.
API_CLASSES = {
    "chat": "builder.providers.apis.chat_completions.ChatCompletionsApi",
    "responses": "builder.providers.apis.responses.ResponsesApi",
    "anthropic": "builder.providers.apis.anthropic.api.AnthropicApi",
}
DEFAULT_API = "chat"

APIS: dict[str, ModelApi] = {name: import_string(path)() for name, path in API_CLASSES.items()}


def choices() -> list[tuple[str, str]]:
    """Each API's name and label. Migrations refer to this function, so a new API needs none."""
    return [(name, api.label) for name, api in APIS.items()]
