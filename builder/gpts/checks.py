"""Checks, as a spec stores them. `runs.checks` runs and grades them."""

from typing import Annotated, Any, Self

from django.utils.translation import gettext as _
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, model_validator

MAX_CHECKS = 500
MAX_ASK_LENGTH = 32_000
MAX_JUDGED_LENGTH = 4000


def _as_list(value: Any) -> Any:
    """Lets gpt.yaml give one item where a list is wanted."""
    return value if isinstance(value, list) else [value]


def _trimmed(text: str) -> str:
    """One form of a text, whether it came from YAML, a browser or a spreadsheet."""
    return text.replace("\r\n", "\n").replace("\r", "\n").strip() or text


Prose = Annotated[str, AfterValidator(_trimmed)]
Texts = Annotated[list[Annotated[str, Field(min_length=1)]], BeforeValidator(_as_list)]


class EarlierTurn(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    """A message and its answer, from before a check's question."""

    user: str
    assistant: str


class ExpectedCall(BaseModel, extra="forbid"):
    """A call that a check expects the GPT to make."""

    name: str
    # The call may have other arguments too.
    arguments: dict[str, Any] = {}

    @model_validator(mode="before")
    @classmethod
    def _from_name_alone(cls, value: Any) -> Any:
        if isinstance(value, str):
            return {"name": value}
        return value


class Check(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    """A saved question, with what a right answer must do."""

    ask: Prose = Field(min_length=1, max_length=MAX_ASK_LENGTH)
    before: list[EarlierTurn] = Field([], max_length=100)
    contains: Texts = []
    lacks: Texts = []
    # An empty list means that the GPT calls no function at all.
    calls: Annotated[list[ExpectedCall], BeforeValidator(_as_list)] | None = None
    cites: Texts = []
    # A right answer. A model judges whether the GPT's own agrees with it.
    answer: Prose = Field("", max_length=MAX_JUDGED_LENGTH)
    # A criterion for a model to judge.
    judge: Prose = Field("", max_length=MAX_JUDGED_LENGTH)
    # By the name of a function with side effects, the reply to use in place of calling it.
    replies: dict[str, str] = {}

    @property
    def is_judged(self) -> bool:
        return bool(self.answer or self.judge)

    @model_validator(mode="after")
    def _require_an_expectation(self) -> Self:
        tests_answer = self.contains or self.lacks or self.cites or self.is_judged
        if not tests_answer and self.calls is None:
            raise ValueError(_("Say at least one thing that must hold."))
        return self
