"""Says what went wrong with a model server, and what to do about it."""

import time
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

from django.utils.translation import gettext as _


class ModelError(Exception):
    """A failure to use a model, with a message for the person who asked."""

    def __init__(
        self,
        message: str,
        retryable: bool = False,
        retry_after: float = 0,
        is_about_account: bool = False,
    ) -> None:
        super().__init__(message)
        self.retryable = retryable
        # The seconds that the server asked us to wait.
        self.retry_after = retry_after
        # Whether the server refused whoever is asking, for their key, their credit or their rate.
        self.is_about_account = is_about_account


class StreamError(ModelError):
    """An error that a server reported inside a stream, with what the server sent."""

    def __init__(self, message: str, body: object) -> None:
        super().__init__(message, retryable=True)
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
    may_pass = status in (408, 429) or (status >= 500 and not error.advice)
    retryable = may_pass and not is_out_of_credit
    if is_out_of_credit:
        advice = _("The account at the model server has run out of credit.")
    elif status in (401, 403):
        advice = _("The model server refused the API key. Check it in Settings.")
    elif status == 429:
        advice = _("The model server is limiting requests. Try again in a little while.")
    elif error.advice:
        advice = error.advice
    elif status == 404:
        advice = _(
            "The model server does not know this model or address. "
            "Check the model's name, and that the base URL ends as it should, often in /v1."
        )
    elif retryable:
        advice = _("The model server had a fault. Try again in a little while.")
    else:
        advice = _("The model server refused the request.")
    message = f"{advice} ({status}: {server_message(error.body)})"
    is_about_account = is_out_of_credit or status in (401, 403, 429)
    return ModelError(message, retryable, _seconds_to_wait(error.retry_after), is_about_account)


def failed_while_answering(body: object) -> ModelError:
    """The explanation of an error that a server reports inside a stream."""
    message = _("The model server failed while it was answering.")
    return StreamError(f"{message} ({server_message(body)})", body)


def cut_off(retryable: bool = True) -> ModelError:
    return ModelError(_("The model server's answer was cut off. Try again."), retryable)


def unreachable(reason: str, retryable: bool = True) -> ModelError:
    advice = _("Cannot reach the model server. Check its base URL, and that it is running.")
    return ModelError(f"{advice} ({reason})", retryable)


def server_message(body: object) -> str:
    """The message in a server's error, however it is wrapped."""
    if isinstance(body, list) and body:
        return server_message(body[0])
    if isinstance(body, dict):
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
