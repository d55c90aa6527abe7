"""The API as a whole: its routes, and how faults become replies."""

import json
import logging
from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, SuspiciousOperation
from django.http import HttpRequest, HttpResponse
from django.http.multipartparser import MultiPartParserError
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.parser import Parser

from builder.knowledge.problems import UnreadableFile, explain
from builder.lib import database, disk
from runs.api import errors
from runs.api.auth import Bearer
from runs.api.errors import ApiError
from runs.api.routes import (
    assistants,
    completions,
    conversations,
    files,
    mcp,
    responses,
    runs,
    stores,
    threads,
)
from runs.engine.errors import LimitExceeded

logger = logging.getLogger(__name__)

POLL_MS = 100
MAX_DEPTH = 64


class StrictJson(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        body = json.loads(request.body)
        # JSON has no NaN, and a lone surrogate cannot be stored.
        json.dumps(body, allow_nan=False, ensure_ascii=False).encode()
        level = [body]
        for _depth in range(MAX_DEPTH):
            holders = (
                v.values() if isinstance(v, dict) else v
                for v in level
                if isinstance(v, dict | list)
            )
            level = [inner for holder in holders for inner in holder]
        if level:
            raise ValueError(f"it is nested over {MAX_DEPTH} deep")
        return body


class Api(NinjaAPI):
    def create_response(self, *args: Any, **kwargs: Any) -> HttpResponse:
        response = super().create_response(*args, **kwargs)
        response["openai-poll-after-ms"] = POLL_MS
        return response


api = Api(
    title="GPTsmith",
    description="OpenAI's Assistants, Responses and Chat Completions APIs, on your own GPTs.",
    auth=Bearer(),
    parser=StrictJson(),
    docs_url=None,
)
# /threads/runs must come before /threads/{thread_id}.
for routes in (
    assistants,
    runs,
    threads,
    files,
    stores,
    responses,
    conversations,
    completions,
    mcp,
):
    api.add_router("", routes.router, tags=[routes.__name__.rpartition(".")[2]])


def refuse(request: HttpRequest, error: Any) -> HttpResponse:
    return _refusal(request, error).response


def _refusal(request: HttpRequest, error: Exception) -> ApiError:
    match error:
        case ApiError():
            return error
        case AuthenticationError():
            message = "Give a valid API key, as 'Authorization: Bearer KEY'."
            return ApiError(message, None, 401, "invalid_api_key")
        case ValidationError():
            if error.errors[0]["loc"][0] != "body":
                return errors.invalid(error.errors[:1], None)
            faults = [fault | {"loc": fault["loc"][2:]} for fault in error.errors]
            return errors.invalid(faults, json.loads(request.body or "{}"))
        case RequestDataTooBig():
            most = (settings.DATA_UPLOAD_MAX_MEMORY_SIZE or 0) // 2**20
            return ApiError(f"A request may have at most {most} MB. Upload files first.", None, 413)
        case HttpError():
            return ApiError(f"The body is not valid JSON: {error.__cause__}")
        case SuspiciousOperation() | MultiPartParserError():
            return ApiError(f"The request is malformed: {error}")
        case UnreadableFile():
            status = 413 if error.problem == "too_large" else 400
            return ApiError(explain(error.problem, error.detail), "file", status)
        case LimitExceeded():
            return ApiError(str(error), None, 429, "insufficient_quota")
    if disk.was_full(error):
        return ApiError(str(disk.FULL), status=507)
    if isinstance(error, database.OUTAGES):
        logger.error("The database failed: %s", error)
        return ApiError("The database is not answering. Try again in a moment.", status=503)
    logger.exception("An API call failed")
    return ApiError("Something went wrong. The server's log says what.", status=500)


for kind in (Exception, HttpError, ValidationError, AuthenticationError):
    api.add_exception_handler(kind, refuse)
