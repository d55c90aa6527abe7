"""The base classes of a function as a spec holds it, with every hook that a kind may override."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self, TypeVar
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _
from pydantic import BaseModel, Field, model_validator

from builder.functions import fixed_values
from builder.functions.action import Action, Answerer
from builder.functions.fixed_values import FixedValues
from builder.functions.schema import (
    MAX_DESCRIPTION_LENGTH,
    MAX_NAME_LENGTH,
    Auth,
    Url,
    check_parameters,
)
from builder.functions.scrubber import Scrubber
from builder.lib.addresses import AllowedHosts
from builder.lib.ids import new_id
from builder.lib.redaction import KEY_LEFT_OUT


class ActionSignature(Protocol):
    """What a spec says of an action. Reading this is cheaper than building the `Action`."""

    @property
    def name(self) -> str: ...
    @property
    def description(self) -> str: ...
    @property
    def parameters(self) -> dict[str, Any]: ...


Signature = TypeVar("Signature", bound=ActionSignature)


@dataclass(frozen=True)
class ImportContext:
    """What an entry of gpt.yaml may use to become a function."""

    # The file of this name in the GPT's folder. Raises a ValidationError if there is none.
    find_file: Callable[[str], Path]
    # The private hosts that the new owner may reach.
    allowed_hosts: Callable[[], AllowedHosts]
    # What the new owner should know. An entry may add to it.
    notes: list[str]


@dataclass(frozen=True)
class ExportContext:
    """What a function may use to become an entry of gpt.yaml."""

    # The function's place among the GPT's, from 1, for naming its files.
    number: int
    # As in `ScrubbedFunction`.
    stored_text: str
    # Adds a file to the export, given its path and its text.
    write_file: Callable[[str, str], None]


@dataclass(frozen=True)
class ScrubbedFunction:
    """A function without the keys that were typed in the open."""

    # They are validated later, with the rest of the spec.
    fields: dict[str, Any]
    # The text that the function keeps in `builder.functions.stored`, also without keys.
    stored_text: str = ""
    # The new name of each action that was named after a key.
    renamed: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class ActionRename:
    """An action's name before and after a change, and the new name of each renamed parameter."""

    old: str
    new: str
    parameters: dict[str, str] = field(default_factory=dict)


class FunctionEntry(BaseModel, extra="forbid"):
    """A function as gpt.yaml writes it."""

    # Whether its server can say where people sign in, so that OAuth needs no addresses.
    discovers_oauth: ClassVar[bool] = False

    @model_validator(mode="after")
    def _check_oauth_addresses(self) -> Self:
        auth = getattr(self, "auth", None)
        if auth and auth.is_discovered and not self.discovers_oauth:
            raise ValueError(_("OAuth needs an authorization_url and a token_url."))
        return self

    def imported(self, context: ImportContext) -> "BaseFunction":
        """The function that this entry describes. Raises a ValidationError if it cannot be made."""
        raise NotImplementedError


def new_function_id() -> str:
    return new_id("fn_")


class BaseFunction(FunctionEntry, str_strip_whitespace=True):
    """A function as a spec holds it. Unless its kind says otherwise, it is its own entry too.

    A subclass adds `kind: Literal["..."] = "..."` and a `name`, and implements `items`, `actions`
    and `summary`. The other hooks have defaults.
    """

    id: str = Field(default_factory=new_function_id, pattern=r"^[a-z0-9_]+$")
    # A secret goes to this address's origin alone.
    url: Url
    auth: Auth = Auth()
    # Whether its requests were chosen by someone who is neither the GPT's owner nor an admin.
    # It then reaches no host for admins, wherever a redirect or DNS may lead it later.
    untrusted: bool = False
    # By a parameter's name, what is sent in every call. `items` and `actions` leave those out.
    fixed: FixedValues = {}
    kind: str

    # The fields that `scrubbed` leaves as they are.
    unscrubbed_fields: ClassVar[tuple[str, ...]] = ("id", "kind", "name")

    if TYPE_CHECKING:
        # A field in some kinds, and a property in others.
        @property
        def name(self) -> str: ...

    # Calling

    @property
    def items(self) -> Sequence[ActionSignature]:
        """The signature of each of the function's actions."""
        raise NotImplementedError

    def actions(self) -> list[Action]:
        """What a model can call."""
        raise NotImplementedError

    @property
    def host(self) -> str:
        return urlsplit(self.url).netloc

    @property
    def called_gpt(self) -> str:
        """The id of the GPT that answers this function's calls, if one does."""
        return ""

    @property
    def oauth_resource(self) -> str:
        """The resource that OAuth's tokens must be asked for (RFC 8707), if any."""
        return ""

    # In the editor

    @property
    def summary(self) -> str:
        """The line under the function's name in the editor's list."""
        raise NotImplementedError

    def renames_since(self, before: Self) -> list[ActionRename]:
        """The actions of the function as it was that now have another name, or other parameters."""
        return []

    def requests(self) -> set[tuple[str, str]]:
        """What each action asks for, and where. A new pair can make the function `untrusted`."""
        return {(action.method, action.url) for action in self.actions()}

    # Storing and copying

    @property
    def stored_names(self) -> list[str]:
        """The names of what is stored for the function outside the spec, and deleted with it."""
        return [self.id, self.auth.secret]

    def imported(self, context: ImportContext) -> "BaseFunction":
        return self

    def exported(self, context: ExportContext) -> FunctionEntry:
        """The function's entry in gpt.yaml."""
        return self

    def duplicated(self, stored_text: str) -> Self:
        """The function for a copy of its GPT, with its own copy of any text that it stores."""
        return self

    def scrubbed(self, scrubber: Scrubber) -> ScrubbedFunction:
        """The function without keys. Every field is searched, so that a new one cannot leak."""
        return ScrubbedFunction(scrubber.fields(self.model_dump(), skip=self.unscrubbed_fields))

    def places_lacking_keys(self, entered_header: str) -> Iterator[str]:
        """Where a key was left out of the kind's own fields, in words for the builder.

        `entered_header` is what the builder has since entered under Authentication, if anything.
        """
        reported_elsewhere = ("auth", "description", "parameters", "fixed", *self.unscrubbed_fields)
        for name, value in self.model_dump(exclude=set(reported_elsewhere)).items():
            if not name.endswith("url") and KEY_LEFT_OUT in str(value):
                yield name


class SingleFunction(BaseFunction):
    """A function that is one action, which the builder names and describes.

    A subclass implements `action` and `summary`, and has `parameters`, as a field or a property.
    """

    name: str = Field(min_length=1, max_length=MAX_NAME_LENGTH)
    description: str = Field("", max_length=MAX_DESCRIPTION_LENGTH)
    # As in `Action`. With None, the kind's own rule holds.
    confirm: bool | None = None

    if TYPE_CHECKING:

        @property
        def parameters(self) -> dict[str, Any]: ...

    @model_validator(mode="after")
    def _complete_parameters(self) -> Self:
        """Checks a `parameters` field, and makes it a whole schema of an object."""
        if "parameters" in type(self).model_fields:
            check_parameters(self.parameters)
            completed = {"type": "object", "properties": {}} | self.parameters
            self.parameters = completed  # type: ignore[misc]
        return self

    @model_validator(mode="after")
    def _hide_fixed_values(self) -> Self:
        if not self.fixed:
            return self
        if self.action().answerer is not Answerer.SERVER:
            message = _(
                "“%(name)s” cannot have fixed values, as this server does not carry it out."
            )
            raise ValueError(message % {"name": self.name})
        if "parameters" in type(self).model_fields:
            shown = fixed_values.without(self.parameters, self.fixed)
            self.parameters = shown  # type: ignore[misc]
        return self

    def action(self) -> Action:
        """The action, before the function's `fixed` and `confirm` are applied to it."""
        raise NotImplementedError

    @property
    def items(self) -> list[Self]:
        return [self]

    def actions(self) -> list[Action]:
        action = replace(self.action(), fixed=self.fixed)
        if self.confirm is None:
            return [action]
        return [replace(action, confirm=self.confirm)]

    def renames_since(self, before: Self) -> list[ActionRename]:
        return [ActionRename(before.name, self.name)]


def select_named(items: list[Signature], names: list[str]) -> list[Signature]:
    """The operations or tools that an entry of gpt.yaml names, or all if it names none."""
    if not names:
        return list(items)
    missing = set(names) - {item.name for item in items}
    if missing:
        message = _("gpt.yaml names operations or tools that are not there: %(names)s")
        raise ValidationError(message % {"names": ", ".join(sorted(missing))})
    return [item for item in items if item.name in names]
