"""Settings for a model, such as its temperature. The editor shows three, and the API sets all.

One that is not set is not sent, as many models refuse them.
"""

from typing import Any

from pydantic import BaseModel, Field

# These shape the answer, so the steps on the way to it go without.
ANSWER_SETTINGS = ("response_format", "stop", "verbosity")
# An answer is still right without these.
TUNING_SETTINGS = (
    "temperature",
    "top_p",
    "frequency_penalty",
    "presence_penalty",
    "logit_bias",
    "seed",
    "reasoning_effort",
    "verbosity",
)


class ModelSettings(BaseModel, extra="forbid"):
    """A GPT's settings for its model, in the terms of Chat Completions."""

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

    def for_prompt(self, is_answer: bool, has_tools: bool) -> dict[str, Any]:
        """The settings that apply to one call, for `Prompt.settings`."""
        left_out: set[str] = set()
        if not is_answer:
            left_out.update(ANSWER_SETTINGS)
        if not has_tools:
            left_out.add("parallel_tool_calls")
        return self.model_dump(exclude_none=True, exclude=left_out)
