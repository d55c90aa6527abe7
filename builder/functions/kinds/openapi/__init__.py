"""OpenAPI actions: the builder gives a document, and ticks some of its operations."""

from django.utils.translation import gettext_lazy as _

from builder.functions.kinds import FunctionKind
from builder.functions.kinds.openapi.form import OpenApiForm
from builder.functions.kinds.openapi.function import OpenApi, OpenApiEntry

KIND = FunctionKind(
    model=OpenApi,
    form=OpenApiForm,
    label=_("Paste an OpenAPI schema"),
    hint=_("Add many calls to one service at once, as with an Action in ChatGPT."),
    icon="file",
    entry=OpenApiEntry,
)
