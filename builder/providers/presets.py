"""The model servers that Settings offers by name."""

from dataclasses import dataclass

from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _

from builder.providers.apis import DEFAULT_API


@dataclass(frozen=True)
class Preset:
    """What the form for a new connection starts with."""

    name: str
    base_url: str
    hint: str | Promise = ""
    # For a server that does not say, and cuts longer prompts without a word.
    context_size: int | None = None
    api: str = DEFAULT_API


PRESETS = [
    Preset("OpenAI", "https://api.openai.com/v1"),
    Preset(
        "Azure",
        "https://YOUR-RESOURCE.openai.azure.com/openai/v1",
        _("Put your resource's name in the URL. The model is the name of your deployment."),
    ),
    Preset(
        "Ollama",
        "http://127.0.0.1:11434/v1",
        _("Needs no key. If you raised OLLAMA_CONTEXT_LENGTH, give the same context size here."),
        context_size=4096,
    ),
    Preset("DeepSeek", "https://api.deepseek.com/v1"),
    Preset(
        "Qwen",
        "https://dashscope.aliyuncs.com/compatible-mode/v1",
        _("With a key from outside mainland China, change dashscope to dashscope-intl."),
    ),
    Preset("Gemini", "https://generativelanguage.googleapis.com/v1beta/openai"),
    Preset("OpenRouter", "https://openrouter.ai/api/v1"),
]
PRESETS_BY_NAME = {preset.name: preset for preset in PRESETS}
