"""Says what went wrong with a model server, and what to do about it."""

import time
from email.utils import parsedate_to_datetime
from typing import Any

import openai
from django.utils.translation import gettext as _


class ModelError(Exception):
    def __init__(self, message: str, retryable: bool = False, wait: float = 0) -> None:
        super().__init__(message)
        self.retryable = retryable
        self.wait = wait


def refused(error: openai.APIStatusError) -> ModelError:
    status = error.status_code
    out_of_credit = status == 402 or error.code == "insufficient_quota"
    retryable = not out_of_credit and (status in (408, 429) or status >= 500)
    if out_of_credit:
        advice = _("The account at the model server has run out of credit.")
    elif status in (401, 403):
        advice = _("The model server refused the API key. Check it in Settings.")
    elif status == 404 and "/responses" not in said(error.body):
        advice = _(
            "The model server does not know this model or address. "
            "Check the model's name, and that the base URL ends as it should, often in /v1."
        )
    elif status == 429:
        advice = _("The model server is limiting requests. Try again in a little while.")
    elif "/responses" in said(error.body):
        advice = _("This model needs the Responses API. Choose it for the connection in Settings.")
    elif retryable:
        advice = _("The model server had a fault. Try again in a little while.")
    else:
        advice = _("The model server refused the request.")
    wait = _seconds(error.response.headers.get("retry-after", ""))
    return ModelError(f"{advice} ({status}: {said(error.body)})", retryable, wait)


def said(body: Any) -> str:
    """The message in a server's error, however it is wrapped."""
    if isinstance(body, list) and body:
        return said(body[0])
    if isinstance(body, dict):
        for key in ("error", "message", "detail"):
            if body.get(key):
                return said(body[key])
    return " ".join(str(body or _("no reason given")).split())


def _seconds(retry_after: str) -> float:
    try:
        return float(retry_after)
    except ValueError:
        try:
            return parsedate_to_datetime(retry_after).timestamp() - time.time()
        except ValueError:
            return 0
