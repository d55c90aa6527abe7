"""OpenAPI actions: the builder gives a document, and ticks some of its operations."""

from builder.functions.kinds import FunctionKind
from builder.functions.kinds.openapi.form import OpenApiForm
from builder.functions.kinds.openapi.function import OpenApi, OpenApiEntry

KIND = FunctionKind(model=OpenApi, form=OpenApiForm, label="OpenAPI", entry=OpenApiEntry)
