"""Says what went wrong with a model server, and what to do about it."""

import json
import re
import time
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

from django.utils.translation import gettext as _

from builder.providers.overflow import Overflow, find_overflow

# How servers say that a model cannot call tools: Ollama, DeepSeek, OpenRouter, vLLM, llama.cpp.
NO_TOOLS = re.compile(
    r"(?i)support (tools|tool use|function call)|\b(tools|tool use|function calling) (is|are) not"
    r" (\w+ )?supported|enable-auto-tool-choice|tools param requires"
)
# OpenRouter's 404 for a model that it knows, where no provider can do what is asked.
NO_PROVIDER = re.compile(r"(?i)no (endpoints|allowed providers) (found (that|matching)|are)")


class ModelError(Exception):
    """A failure to use a model, with a message for the person who asked."""

    def __init__(
        self,
        message: str,
        retryable: bool = False,
        retry_after: float = 0,
        is_about_account: bool = False,
        is_outage: bool = False,
        overflow: Overflow | None = None,
    ) -> None:
        super().__init__(message)
        self.retryable = retryable
        # The seconds that the server asked us to wait.
        self.retry_after = retry_after
        # Whether the server refused whoever is asking, for their key, their credit or their rate.
        self.is_about_account = is_about_account
        # Whether the server cannot answer just now, through no fault of the request or the setup.
        self.is_outage = is_outage or retryable
        self.overflow = overflow

    def reworded(self, message: str) -> "ModelError":
        return ModelError(
            message,
            self.retryable,
            self.retry_after,
            self.is_about_account,
            self.is_outage,
            self.overflow,
        )


class StreamError(ModelError):
    """An error that a server reported inside a stream, with what the server sent."""

    def __init__(self, message: str, body: object) -> None:
        overflow = find_overflow(body)
        super().__init__(message, retryable=not overflow, overflow=overflow)
        self.body = body


@dataclass(eq=False)
class HttpError(Exception):
    """A model server's error status. An API raises it, and the client explains it."""

    status: int
    # Parsed, if it is JSON.
    body: object
    # The Retry-After header.
    retry_after: str = ""
    # For an API that says so in another way than by the status 402.
    is_out_of_credit: bool = False
    # What to do, if the API knows better than the status says. Trying again would not help.
    advice: str = ""


def refused(error: HttpError) -> ModelError:
    """The explanation of an error status."""
    status = error.status
    is_out_of_credit = status == 402 or error.is_out_of_credit
    is_about_account = is_out_of_credit or status in (401, 403, 429)
    reason = server_message(error.body)
    overflow = None
    if not is_about_account:
        overflow = find_overflow(error.body) or (Overflow() if status == 413 else None)
    may_pass = status in (408, 429) or (status >= 500 and not (error.advice or overflow))
    retryable = may_pass and not is_out_of_credit
    if is_out_of_credit:
        advice = _("The account at the model server has run out of credit.")
    elif status in (401, 403):
        advice = _("The model server refused the API key. Check it in Settings.")
    elif status == 429:
        advice = _("The model server is limiting requests. Try again in a little while.")
    elif overflow:
        advice = _("This is too long for the model. Shorten the message or the instructions.")
    elif error.advice:
        advice = error.advice
    elif status == 404 and not (NO_PROVIDER.search(reason) or NO_TOOLS.search(reason)):
        advice = _(
            "The model server does not know this model or address. "
            "Check the model's name, and that the base URL ends as it should, often in /v1."
        )
    elif retryable:
        advice = _("The model server had a fault. Try again in a little while.")
    else:
        advice = _("The model server refused the request.")
    return ModelError(
        f"{advice} ({status}: {reason})",
        retryable,
        _seconds_to_wait(error.retry_after),
        is_about_account,
        is_outage=is_out_of_credit,
        overflow=overflow,
    )


def failed_while_answering(body: object) -> ModelError:
    """The explanation of an error that a server reports inside a stream."""
    message = _("The model server failed while it was answering.")
    return StreamError(f"{message} ({server_message(body)})", body)


def cut_off(retryable: bool = True) -> ModelError:
    return ModelError(_("The model server's answer was cut off. Try again."), retryable)


def unreachable(reason: str, retryable: bool = True) -> ModelError:
    advice = _("Cannot reach the model server. Check its base URL, and that it is running.")
    return ModelError(f"{advice} ({reason})", retryable, is_outage=True)


def server_message(body: object) -> str:
    """The message in a server's error, however it is wrapped."""
    if isinstance(body, list) and body:
        return server_message(body[0])
    if isinstance(body, dict):
        # OpenRouter's own message says only that the provider gave an error.
        metadata = body.get("metadata")
        if isinstance(metadata, dict) and metadata.get("raw"):
            with suppress(ValueError, TypeError):
                return server_message(json.loads(metadata["raw"]))
            return server_message(metadata["raw"])
        for key in ("error", "message", "detail"):
            if body.get(key):
                return server_message(body[key])
    return " ".join(str(body or _("no reason given")).split())


def _seconds_to_wait(retry_after: str) -> float:
    """Reads a Retry-After header, which holds seconds or a date."""
    try:
        return float(retry_after)
    except ValueError:
        try:
            return parsedate_to_datetime(retry_after).timestamp() - time.time()
        except ValueError:
            return 0
