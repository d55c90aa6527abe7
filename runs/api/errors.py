"""OpenAI's error bodies, by which its SDK picks an exception."""

from typing import Any

from django.http import JsonResponse

from runs.api.schemas import Json

TYPE_BY_STATUS = {429: "rate_limit_error", 500: "server_error"}
RATE_LIMIT_EXCEEDED = "rate_limit_exceeded"


class ApiError(Exception):
    """A refusal or a failure, as the client gets it. `param` names the field that is at fault."""

    def __init__(
        self, message: str, param: str | None = None, *, status: int = 400, code: str | None = None
    ) -> None:
        super().__init__(message)
        self.param = param
        self.status = status
        self.code = code

    @property
    def body(self) -> Json:
        error_type = TYPE_BY_STATUS.get(self.status, "invalid_request_error")
        return {"message": str(self), "type": error_type, "param": self.param, "code": self.code}

    @property
    def response(self) -> JsonResponse:
        if self.code == RATE_LIMIT_EXCEEDED:
            headers = {"Retry-After": "10"}
        else:
            # The SDK would repeat a run that failed, with whatever it had done by then.
            headers = {"x-should-retry": "false"}
        return JsonResponse({"error": self.body}, status=self.status, headers=headers)


def not_found(noun: str, pk: str, param: str | None = None) -> ApiError:
    return ApiError(f"No {noun} found with id '{pk[:100]}'.", param, status=404)


def unsupported(param: str, reason: str = "") -> ApiError:
    message = f"'{param}' is not supported. {reason}".strip()
    return ApiError(message, param, code="unsupported_value")


def rate_limited(message: str) -> ApiError:
    """A 429 that the client should try again after."""
    return ApiError(message, status=429, code=RATE_LIMIT_EXCEEDED)


def over_quota(message: str) -> ApiError:
    """A 429 that trying again will not cure."""
    return ApiError(message, status=429, code="insufficient_quota")


def invalid(errors: list[Json], body: Any) -> ApiError:
    """One error from pydantic's. Of a union's, the one that got furthest into `body` is meant."""
    error = max(errors, key=lambda error: len(_path_of(error, body)))
    param = "".join(_path_of(error, body)).lstrip(".")
    if error["type"] == "extra_forbidden":
        return ApiError(f"'{param}' is unknown, or not supported.", param, code="unknown_parameter")
    return ApiError(f"Invalid '{param or 'body'}': {error['msg'][:500]}", param or None)


def _path_of(error: Json, body: Any) -> list[str]:
    """An error's location, such as [".tools", "[0]"], without the names of a union's members."""
    location = error["loc"]
    # A missing field is not in the body, and a query parameter has no body to be in.
    keeps_last_key = body is None or error["type"] == "missing"
    path = []
    value = body
    for key in location:
        is_field = isinstance(value, dict) and key in value
        is_index = isinstance(value, list) and isinstance(key, int)
        if is_field or is_index:
            value = value[key]
        elif not (keeps_last_key and key == location[-1]):
            continue
        path.append(f"[{key}]" if isinstance(key, int) else f".{key}")
    return path
