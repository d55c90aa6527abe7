"""OpenAI's error bodies, by which its SDK picks an exception."""

from typing import Any

from django.http import JsonResponse

TYPES = {429: "rate_limit_error", 500: "server_error"}


class ApiError(Exception):
    def __init__(
        self, message: str, param: str | None = None, status: int = 400, code: str | None = None
    ) -> None:
        super().__init__(message)
        self.param, self.status, self.code = param, status, code

    @property
    def body(self) -> dict[str, Any]:
        kind = TYPES.get(self.status, "invalid_request_error")
        return {"message": str(self), "type": kind, "param": self.param, "code": self.code}

    @property
    def response(self) -> JsonResponse:
        # The SDK would repeat a run that failed, with whatever it had done by then.
        waits = self.code == "rate_limit_exceeded"
        headers = {"Retry-After": "10"} if waits else {"x-should-retry": "false"}
        return JsonResponse({"error": self.body}, status=self.status, headers=headers)


def missing(kind: str, pk: str, param: str | None = None) -> ApiError:
    return ApiError(f"No {kind} found with id '{pk[:100]}'.", param, 404)


def unsupported(param: str, why: str = "") -> ApiError:
    return ApiError(f"'{param}' is not supported. {why}".strip(), param, code="unsupported_value")


def invalid(faults: list[Any], given: Any) -> ApiError:
    """From pydantic's errors. Of a union's, the one that got furthest into `given` is meant."""

    def place(fault: Any) -> list[str]:
        steps, value = [], given
        for step in fault["loc"]:
            if (isinstance(value, dict) and step in value) or (
                isinstance(value, list) and isinstance(step, int)
            ):
                value = value[step]
            elif step != fault["loc"][-1] or (given is not None and fault["type"] != "missing"):
                continue
            steps.append(f"[{step}]" if isinstance(step, int) else f".{step}")
        return steps

    fault = max(faults, key=lambda fault: len(place(fault)))
    param = "".join(place(fault)).lstrip(".")
    if fault["type"] == "extra_forbidden":
        return ApiError(f"'{param}' is unknown, or not supported.", param, code="unknown_parameter")
    return ApiError(f"Invalid '{param or 'body'}': {fault['msg'][:500]}", param or None)
