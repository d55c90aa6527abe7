"""The kinds of function. Each is a module or a folder here, and a line in `registry.MODULES`.

A kind's module defines:

- a subclass of `base.SingleFunction` (one action) or `base.BaseFunction` (several). It is what a
  spec stores, and its methods give the actions, the editor's summary and the hooks for copying;
- a subclass of `forms.single.SingleForm`, `forms.listed.ListedForm` or `forms.base.FunctionForm`,
  which is its dialog in the editor;
- `KIND`, a `FunctionKind` that names the two.

The spec imports every kind. So a kind imports no ORM models, and loads a slow library only when it
is called. Its form asks its `EditorContext` for what is in the database.
"""

from dataclasses import dataclass

from builder.functions.base import BaseFunction, FunctionEntry
from builder.functions.forms.base import DisplayText, FunctionForm


@dataclass(frozen=True, kw_only=True)
class FunctionKind:
    """What the rest of the product knows of one kind of function."""

    model: type[BaseFunction]
    form: type[FunctionForm]
    # In the editor's chooser: what the kind does and a line about it, in a builder's words.
    label: DisplayText
    hint: DisplayText = ""
    # The id of a symbol in static/icons.svg.
    icon: str = "bolt"
    # Only for a kind that gpt.yaml writes otherwise than a spec does.
    entry: type[FunctionEntry] | None = None

    @property
    def name(self) -> str:
        """The value of `kind` in a spec and in gpt.yaml."""
        return str(self.model.model_fields["kind"].default)
