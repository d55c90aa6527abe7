"""Settings for a model that only the API gives. One that is not set is not sent, as many models
refuse them."""

from typing import Any

from pydantic import BaseModel, Field

# These shape the answer, so the steps on the way to it go without.
OF_THE_ANSWER = ("response_format", "stop", "verbosity")


class ModelSettings(BaseModel, extra="forbid"):
    """In the terms of Chat Completions."""

    temperature: float | None = Field(None, ge=0, le=2)
    top_p: float | None = Field(None, ge=0, le=1)
    frequency_penalty: float | None = Field(None, ge=-2, le=2)
    presence_penalty: float | None = Field(None, ge=-2, le=2)
    logit_bias: dict[str, int] | None = None
    seed: int | None = None
    stop: str | list[str] | None = None
    reasoning_effort: str | None = None
    verbosity: str | None = None
    response_format: dict[str, Any] | None = None
    parallel_tool_calls: bool | None = None

    def sent(self, speaks: bool, has_tools: bool) -> dict[str, Any]:
        left_out = {*OF_THE_ANSWER * (not speaks), *["parallel_tool_calls"] * (not has_tools)}
        return self.model_dump(exclude_none=True, exclude=left_out)


def for_responses(tuning: dict[str, Any]) -> dict[str, Any]:
    fields = dict(tuning)
    if most := fields.pop("max_tokens", None):
        fields["max_output_tokens"] = most
    if effort := fields.pop("reasoning_effort", None):
        fields["reasoning"] = {"effort": effort}
    if isinstance(choice := fields.get("tool_choice"), dict):
        fields["tool_choice"] = {"type": "function", **choice["function"]}
    if shape := fields.pop("response_format", None):
        fields["text"] = {"format": {"type": shape["type"], **shape.get("json_schema", {})}}
    if verbosity := fields.pop("verbosity", None):
        fields["text"] = fields.get("text", {}) | {"verbosity": verbosity}
    return fields
