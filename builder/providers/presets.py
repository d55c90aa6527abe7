"""The model servers that Settings offers by name."""

from dataclasses import dataclass
from urllib.parse import urlsplit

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
    # Its newer models refuse tools on Chat Completions.
    Preset("OpenAI", "https://api.openai.com/v1", api="responses"),
    Preset("Anthropic", "https://api.anthropic.com/v1", api="anthropic"),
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
    Preset(
        "LM Studio",
        "http://127.0.0.1:1234/v1",
        _("Start its server under Developer. Give the context size that the model is loaded with."),
        context_size=4096,
    ),
    Preset(
        "vLLM",
        "http://127.0.0.1:8000/v1",
        _(
            "For actions, start it with --enable-auto-tool-choice and --tool-call-parser. "
            "Its port, 8000, is GPTsmith's too: on one computer, change either."
        ),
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


def context_size_at(base_url: str) -> int | None:
    """The context size of the preset whose port this address has, wherever that server runs."""
    port = urlsplit(base_url).port
    for preset in PRESETS:
        if port and port == urlsplit(preset.base_url).port:
            return preset.context_size
    return None
