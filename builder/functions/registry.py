"""The table of the kinds of function, and the types that follow from it."""

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any, Union

from pydantic import Discriminator, Tag

from builder.functions.base import BaseFunction, FunctionEntry
from builder.functions.kinds import FunctionKind

# In the order of the editor's chooser, the most used first. Each module has a `KIND`.
MODULES = [
    "builder.functions.kinds.http",
    "builder.functions.kinds.openapi",
    "builder.functions.kinds.mcp",
    "builder.functions.kinds.python",
    "builder.functions.kinds.gpt",
    "builder.functions.kinds.client",
]
# Of a function that names no kind.
DEFAULT_KIND = "http"


def _load_kinds() -> dict[str, FunctionKind]:
    kinds = [import_module(module).KIND for module in MODULES]
    return {kind.name: kind for kind in kinds}


def kind_name(function: Any) -> str:
    """The kind of a function or an entry, before or after it is validated."""
    if isinstance(function, dict):
        return str(function.get("kind", DEFAULT_KIND))
    return str(getattr(function, "kind", DEFAULT_KIND))


def _tagged_union(models: Mapping[str, type[FunctionEntry]]) -> Any:
    members = tuple(Annotated[model, Tag(name)] for name, model in models.items())
    return Annotated[Union[members], Discriminator(kind_name)]  # noqa: UP007


KINDS = _load_kinds()

# For the fields of pydantic models: a function, and an entry of gpt.yaml, of any kind.
if TYPE_CHECKING:
    Function = BaseFunction
    Entry = FunctionEntry
else:
    Function = _tagged_union({name: kind.model for name, kind in KINDS.items()})
    Entry = _tagged_union({name: kind.entry or kind.model for name, kind in KINDS.items()})
