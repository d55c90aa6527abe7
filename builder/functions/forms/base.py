"""The base class of a function's form, and what a form may ask of the editor."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import pydantic
from django import forms
from django.core.exceptions import ValidationError
from django.core.files.uploadedfile import UploadedFile
from django.http import QueryDict
from django.utils.datastructures import MultiValueDict

from builder.functions.action import Action
from builder.functions.base import ActionRename, BaseFunction
from builder.functions.forms.auth import AuthForm
from builder.functions.schema import Auth
from builder.lib.addresses import AllowedHosts
from builder.lib.credential import Credential

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise as DisplayText
else:
    DisplayText = str

__all__ = ["CallableGpt", "DisplayText", "EditorContext", "Fragment", "FunctionForm"]


@dataclass(frozen=True)
class CallableGpt:
    """A published GPT that a function may call."""

    name: str
    description: str


class EditorContext(Protocol):
    """What a form may know of the GPT, the person and the database."""

    @property
    def before(self) -> BaseFunction | None:
        """The function as it is saved, or None for a new one."""

    @property
    def taken_names(self) -> set[str]:
        """The names of the GPT's other functions, and of their actions."""

    @property
    def allowed_hosts(self) -> AllowedHosts:
        """The private hosts of the person in the editor, who need not be the owner."""

    @property
    def is_signed_in(self) -> bool:
        """Whether the person has signed in to the saved function's server."""

    def credential(
        self, function: BaseFunction, typed_secret: str, refused: Credential | None = None
    ) -> Credential:
        """What to send the function's server. Raises RequestFailed and SignInNeeded."""

    def callable_gpts(self) -> dict[str, CallableGpt]:
        """The other GPTs that the person may have this one call, by id."""


@dataclass(frozen=True)
class Fragment:
    """The part of the dialog that one of a form's own buttons answers with."""

    template: str
    context: dict[str, Any] = field(default_factory=dict)
    # A CSS selector, where it is not the button's own target.
    target: str = ""


class FunctionForm(forms.Form):
    """The editor's dialog for one kind of function.

    Its buttons post it with an `action`. Only the result is swapped in, so that a typed secret
    stays in its field.
    """

    prefix = "function"

    model: ClassVar[type[BaseFunction]]
    # The default template needs only the next four, and shows every field. With no title, the
    # dialog has its kind's label.
    dialog_template = "functions/dialog.html"
    title: DisplayText = ""
    introduction: DisplayText = ""
    has_auth = False
    has_test_button = False

    def __init__(
        self,
        editor: EditorContext,
        data: QueryDict | None = None,
        files: "MultiValueDict[str, UploadedFile[bytes]] | None" = None,
    ) -> None:
        self.editor = editor
        # An instance of `model`, or None.
        self.before: Any = editor.before
        super().__init__(data, files, initial=self.initial_values() if self.before else None)
        discovers = self.model.discovers_oauth
        if self.is_bound:
            self.auth = AuthForm(data, discovers=discovers)
        else:
            self.auth = AuthForm.showing(self.before.auth if self.before else Auth(), discovers)

    def initial_values(self) -> dict[str, Any]:
        """What the fields show of the saved function."""
        return dict(self.before.model_dump(include=set(self.base_fields)))

    def warning(self) -> str:
        """What to say at the top of the dialog, such as why this kind cannot run here."""
        return ""

    def dialog_context(self) -> dict[str, Any]:
        """What `dialog_template` needs besides the form."""
        return {}

    def buttons(self) -> dict[str, Callable[[], Fragment]]:
        """The kind's own buttons, by the `action` that each posts."""
        return {}

    def build(self, **common: Any) -> BaseFunction:
        """The function that the cleaned fields describe. `common` has its `auth` and any `id`."""
        return self.model(**self.cleaned_data | common)

    def samples(self, action: Action) -> dict[str, Any]:
        """The arguments that were typed for Test."""
        return {}

    def store(self, function: Any) -> None:
        """Stores what the function keeps outside the spec. It is called as the draft is saved."""

    def changes(self) -> list[str]:
        """What has changed in the function that the builder did not type."""
        return []

    def renames(self, function: BaseFunction) -> list[ActionRename]:
        """What the saved function's actions and parameters are called in the posted one."""
        return function.renames_since(self.before)

    def problems(self) -> list[str]:
        """What is wrong, each with the field that it is in."""
        problems = []
        for form in (self, self.auth):
            for name, errors in form.errors.items():
                label = f"{form.fields[name].label}: " if name in form.fields else ""
                problems += [f"{label}{error}" for error in errors]
        return problems

    def function(self) -> BaseFunction:
        """The function that was posted. Raises a ValidationError that lists the problems."""
        problems = self.problems()
        if problems:
            raise ValidationError(problems)
        try:
            if self.before:
                return self.build(auth=self.auth.build(self.before.auth), id=self.before.id)
            return self.build(auth=self.auth.build(None))
        except pydantic.ValidationError as error:
            raise ValidationError(error.errors()[0]["msg"].removeprefix("Value error, ")) from None
