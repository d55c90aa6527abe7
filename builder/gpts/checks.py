"""A saved question, with what a right answer must do."""

from typing import Annotated, Any, Self

from django.utils.translation import gettext as _
from pydantic import BaseModel, BeforeValidator, Field, model_validator

MAX_CHECKS = 500
ASK_LENGTH = 32_000


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


Texts = Annotated[list[Annotated[str, Field(min_length=1)]], BeforeValidator(_listed)]


class EarlierTurn(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    user: str
    assistant: str


class ExpectedCall(BaseModel, extra="forbid"):
    name: str
    # The call may have others too.
    arguments: dict[str, Any] = {}

    @model_validator(mode="before")
    @classmethod
    def _by_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value


class Check(BaseModel, extra="forbid", coerce_numbers_to_str=True):
    ask: str = Field(min_length=1, max_length=ASK_LENGTH)
    before: list[EarlierTurn] = Field([], max_length=100)
    contains: Texts = []
    lacks: Texts = []
    # An empty list means that it calls no function at all.
    calls: Annotated[list[ExpectedCall], BeforeValidator(_listed)] | None = None
    cites: Texts = []
    # A criterion for a model to judge.
    judge: str = Field("", max_length=4000)
    # By name: what a function that would change something returns in its place.
    replies: dict[str, str] = {}

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.contains or self.lacks or self.cites or self.judge or self.calls is not None):
            raise ValueError(_("Say at least one thing that must hold."))
        return self
