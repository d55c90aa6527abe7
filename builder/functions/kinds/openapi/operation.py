"""An operation of an OpenAPI document, as a spec holds it."""

from typing import Any, Literal

from pydantic import BaseModel

from builder.functions.action import asks_first
from builder.functions.forms.choices import ListedAction


class ArgumentLocation(BaseModel):
    """Where an argument of an operation goes, and how it is written there."""

    # A field is one property of the body.
    location: Literal["path", "query", "header", "cookie", "field", "body"]
    name: str
    style: str = "form"
    explode: bool = True
    reserved: bool = False
    is_json: bool = False
    is_file: bool = False


class Operation(ListedAction):
    """One method on one path, with all that is needed to call it without the document."""

    method: str
    path: str
    url: str
    parameters: dict[str, Any]
    # By the argument's name in `parameters`.
    places: dict[str, ArgumentLocation]
    media_type: str
    # x-openai-isConsequential
    confirm: bool | None

    @property
    def read_only(self) -> bool:
        return self.method == "GET" and not self.confirm

    @property
    def asks_first(self) -> bool:
        return asks_first(read_only=self.read_only, confirm=self.confirm)

    @property
    def effect(self) -> str:
        return self.method

    def is_same_action(self, earlier_effect: str) -> bool:
        return earlier_effect == self.method

    def substance(self) -> dict[str, Any]:
        # The builder may replace the server.
        return self.model_dump(exclude={"url"})
