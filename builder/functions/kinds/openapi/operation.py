"""An operation of an OpenAPI document, as a spec holds it."""

from typing import Any, Literal, Self

from pydantic import BaseModel

from builder.functions import fixed_values
from builder.functions.action import asks_first
from builder.functions.forms.choices import Decision, ListedAction
from builder.functions.schema import PLACEHOLDER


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

    def is_named(self, name: str) -> bool:
        if self.location == "header":
            return self.name.lower() == name.lower()
        return self.name == name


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
    # The builder's own choice, which goes before the document's.
    asks: bool | None = None

    @property
    def read_only(self) -> bool:
        return self.method == "GET" and not self.confirm

    @property
    def approval(self) -> bool | None:
        """As `confirm` in `Action`."""
        return self.confirm if self.asks is None else self.asks

    @property
    def asks_first(self) -> bool:
        return asks_first(read_only=self.read_only, confirm=self.approval)

    @property
    def effect(self) -> str:
        return f"{self.method} {self.confirm}"

    @property
    def identity(self) -> str:
        return f"{self.method} {PLACEHOLDER.sub('{}', self.path)}"

    def is_same_action(self, earlier_effect: str) -> bool:
        return earlier_effect.partition(" ")[0] == self.method

    def following(self, decision: Decision) -> Self:
        # A choice holds until the document changes the operation's method or its rule.
        if decision.asks is None or decision.effect not in ("", self.effect):
            return self
        asks: bool | None = decision.asks
        if isinstance(decision.item, Operation):
            asks = decision.item.asks
        elif asks == self.asks_first:
            return self
        elif asks == asks_first(read_only=self.read_only, confirm=self.confirm):
            asks = None
        return self.model_copy(update={"asks": asks})

    def substance(self) -> dict[str, Any]:
        # The builder may replace the server.
        return self.model_dump(exclude={"url", "name", "asks"})

    def new_argument_names(self, before: "Operation") -> dict[str, str]:
        """The name that each argument of the operation as it was has now, by where it goes."""
        names = {place: name for name, place in self._slots().items()}
        return {name: names[place] for name, place in before._slots().items() if place in names}

    def _slots(self) -> dict[str, tuple[str, str | int]]:
        in_path = PLACEHOLDER.findall(self.path)
        slots: dict[str, tuple[str, str | int]] = {}
        for name, place in self.places.items():
            slots[name] = (place.location, place.name)
            # A request does not carry the name of a part of its path.
            if place.location == "path" and place.name in in_path:
                slots[name] = (place.location, in_path.index(place.name))
        return slots

    # Fixed values

    @property
    def whole_body(self) -> str:
        """The name of the argument that is all of the body, if there is one."""
        return next((name for name, place in self.places.items() if place.location == "body"), "")

    def schema_of(self, name: str) -> Any:
        for argument in self.fixed_arguments({name: None}):
            return self.parameters["properties"][argument]
        return self._body_fields().get(name)

    def fixed_arguments(self, fixed: dict[str, Any]) -> dict[str, Any]:
        """A value is for the argument of its name, and for all that the document names so."""
        arguments: dict[str, Any] = {}
        for name, value in fixed.items():
            arguments |= {
                each: value for each, place in self.places.items() if place.is_named(name)
            }
        return arguments | {name: value for name, value in fixed.items() if name in self.places}

    def fixed_in_body(self, fixed: dict[str, Any]) -> dict[str, Any]:
        """The fixed values that are fields of a body which the model gives as a whole."""
        return {name: value for name, value in fixed.items() if name in self._body_fields()}

    def without(self, fixed: dict[str, Any]) -> Self:
        shown = super().without(fixed)
        in_body = self.fixed_in_body(fixed)
        properties = shown.parameters["properties"]
        if in_body and self.whole_body in properties:
            body = fixed_values.without(properties[self.whole_body], in_body)
            shown.parameters = shown.parameters | {
                "properties": properties | {self.whole_body: body}
            }
        return shown

    def _body_fields(self) -> dict[str, Any]:
        return fixed_values.declared_in(self.parameters["properties"].get(self.whole_body))
