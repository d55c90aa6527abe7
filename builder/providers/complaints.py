"""Reads a model server's complaint for what it is about: a setting, or the choice of API."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.utils.translation import gettext as _

from builder.providers.errors import HttpError, ModelError, StreamError, server_message
from builder.providers.model_settings import ModelSettings
from builder.providers.overflow import MAX_READ_CHARACTERS

# Servers that speak OpenAI's APIs refuse a setting with any of these.
REFUSING_STATUSES = (400, 404, 422, 500, 501)
# How servers speak of a setting in a sentence, where that is not just by its name.
WORDINGS = {
    "reasoning_effort": (
        r"reasoning[._ ]?effort|support (thinking|reasoning)\b|(think|reasoning) value"
        r"|(parameter|argument|field)s?( supplied)?\W+reasoning\b"
    ),
    "response_format": (
        r"response.?format|text\.format|json.?(schema|output|mode|object)|structured.outputs?"
        r"|grammar"
    ),
    # An everyday word.
    "stop": r"""['"`]stop['"`]|stop.sequences?|: stop\b""",
}
# Where the Responses API keeps a setting, if not under its own name.
RESPONSES_PATHS = {
    "reasoning_effort": ("reasoning", "effort"),
    "response_format": ("text", "format"),
    "verbosity": ("text", "verbosity"),
}
# The field at fault, as OpenAI names it, and as pydantic does for vLLM and others.
NAMED_FIELD = re.compile(r"""['"]param['"]: ['"]([\w.]+)|loc\\?['"]: [(\[]\\?['"]body\W+(\w+)""")
ABOUT_A_TOOL = re.compile(r"(?i)for (function|tool)\b|\btools(\[|\.)\d")
NEEDS_RESPONSES = re.compile(
    r"(?i)\b(use|using|try|requires?|switch to|only( \w+)? (in|on|with|via|through|by))"
    r" (the )?\W?((/?v1)?/responses|responses (api|endpoint))"
)


@contextmanager
def advice_on_errors(sent: Mapping[str, Any], may_need_responses: bool = False) -> Iterator[None]:
    """Adds what to change to an error that is about a setting, or about the choice of API."""

    def advice_on(body: object) -> str:
        advice = []
        setting = refused_setting(body, sent)
        if setting:
            advice.append(setting_advice(setting))
        if may_need_responses and asks_for_responses(body):
            advice.append(
                _("This model needs the Responses API. Choose it for the connection in Settings.")
            )
        return " ".join(advice)

    try:
        yield
    except HttpError as error:
        if error.status in REFUSING_STATUSES:
            error.advice = advice_on(error.body)
        raise
    except StreamError as error:
        advice = advice_on(error.body)
        if not advice:
            raise
        raise ModelError(f"{advice} ({server_message(error.body)})") from None


def refused_setting(body: object, sent: Mapping[str, Any]) -> str:
    """The name of the setting that an error is about, among those that were sent. May be empty."""
    names = [name for name in ModelSettings.model_fields if _was_sent(name, sent)]
    # Such an error can quote the whole request, so its words prove nothing.
    named = NAMED_FIELD.search(str(body)[:MAX_READ_CHARACTERS])
    if named:
        path = (named[1] or named[2]).split(".")
        return next((name for name in names if _is_at(name, path)), "")
    message = server_message(body)[:MAX_READ_CHARACTERS]
    if ABOUT_A_TOOL.search(message):
        return ""
    mentions = []
    for name in names:
        mention = re.search(WORDINGS.get(name, rf"\b{name}\b"), message, re.IGNORECASE)
        if mention:
            mentions.append((mention.start(), name))
    return min(mentions, default=(0, ""))[1]


def setting_advice(name: str) -> str:
    """What to do about a setting that the model refuses."""
    labels = {"temperature": _("Temperature"), "reasoning_effort": _("Reasoning effort")}
    if name in labels:
        message = _("This model does not accept %(setting)s. Clear it under Advanced → Model.")
        return message % {"setting": labels[name]}
    if name == "response_format":
        return _(
            "This model does not accept the JSON schema for the answer. "
            "Change or clear it under Advanced → Model."
        )
    message = _("This model does not accept %(setting)s. Clear it through the API or in gpt.yaml.")
    return message % {"setting": name}


def asks_for_responses(body: object) -> bool:
    """Whether an error says to use the Responses API, and does not merely mention it."""
    return bool(NEEDS_RESPONSES.search(server_message(body)[:MAX_READ_CHARACTERS]))


def _was_sent(name: str, sent: Mapping[str, Any]) -> bool:
    if name in RESPONSES_PATHS:
        outer, inner = RESPONSES_PATHS[name]
        if inner in sent.get(outer, {}):
            return True
    return name in sent


def _is_at(name: str, path: list[str]) -> bool:
    """Whether a field's path leads to this setting, into it, or to the object around it."""
    own = RESPONSES_PATHS.get(name, (name,))
    return path[0] == name or all(step == part for step, part in zip(path, own, strict=False))
