"""OpenAPI actions as a spec holds them, and as gpt.yaml writes them."""

from functools import partial
from typing import Any, Literal, Self

from django.core.exceptions import ValidationError
from django.utils.translation import ngettext

from builder.functions import http, stored
from builder.functions.action import Action
from builder.functions.base import (
    ActionRename,
    BaseFunction,
    ExportContext,
    FunctionEntry,
    ImportContext,
    ScrubbedFunction,
    select_named,
)
from builder.functions.fixed_values import FixedValues
from builder.functions.forms.choices import check_fixed_are_taken, new_names
from builder.functions.json_schemas import dict_or_empty
from builder.functions.kinds.openapi import document
from builder.functions.kinds.openapi.operation import Operation
from builder.functions.kinds.openapi.requests import request_for
from builder.functions.schema import Auth, SourceUrl, Url
from builder.functions.scrubber import Scrubber
from builder.lib.outbound import OutboundRequest


class OpenApi(BaseFunction):
    """The ticked operations of one document. The document's text is stored beside the spec."""

    kind: Literal["openapi"] = "openapi"
    name: str
    # The name of its text in `builder.functions.stored`.
    document: str = ""
    base_url: str = ""
    source_url: str = ""
    operations: list[Operation] = []

    # The operations are read anew from the scrubbed document.
    unscrubbed_fields = (*BaseFunction.unscrubbed_fields, "document", "operations")

    @property
    def items(self) -> list[Operation]:
        return [operation.without(self.fixed) for operation in self.operations]

    def actions(self) -> list[Action]:
        return [
            Action(
                name=operation.name,
                description=operation.description,
                parameters=self._parameters_without_key(operation.without(self.fixed)),
                fixed=operation.fixed_arguments(self.fixed),
                method=operation.method,
                url=operation.url,
                read_only=operation.read_only,
                confirm=operation.approval,
                call=partial(http.send, partial(self._request_for, operation)),
            )
            for operation in self.operations
        ]

    @property
    def summary(self) -> str:
        count = len(self.operations)
        counted = ngettext("%(count)s operation", "%(count)s operations", count) % {"count": count}
        return f"{counted} · {self.url}"

    def renames_since(self, before: Self) -> list[ActionRename]:
        names = new_names(before.operations, self.operations)
        by_name = {operation.name: operation for operation in self.operations}
        renames = []
        for old in before.operations:
            new = by_name.get(names.get(old.name, old.name))
            if new:
                renames.append(ActionRename(old.name, new.name, new.new_argument_names(old)))
        return renames

    @property
    def stored_names(self) -> list[str]:
        return [*super().stored_names, self.document]

    def exported(self, context: ExportContext) -> "OpenApiEntry":
        suffix = "json" if context.stored_text.lstrip().startswith("{") else "yaml"
        path = f"openapi/{context.number}.{suffix}"
        context.write_file(path, context.stored_text)
        return OpenApiEntry(
            kind="openapi",
            document=path,
            base_url=self.base_url,
            source_url=self.source_url,
            operations=[operation.name for operation in self.operations],
            enabled=bool(self.operations),
            confirm={each.name: each.asks for each in self.operations if each.asks is not None},
            fixed=self.fixed,
            auth=self.auth,
        )

    def duplicated(self, stored_text: str) -> Self:
        return self.model_copy(update={"document": stored.store(stored_text)})

    def scrubbed(self, scrubber: Scrubber) -> ScrubbedFunction:
        source = stored.load(self.document)
        before = document.read(source, self.base_url, self.source_url)
        for operation in before.operations:
            # Only a whole address shows that a path, or a server's variable, is a webhook's.
            scrubber.url(operation.url)
        fields = super().scrubbed(scrubber).fields
        text = scrubber.document(source)
        if text == source and fields == self.model_dump():
            return ScrubbedFunction(fields, text)
        after = document.read(text, fields["base_url"], fields["source_url"])
        old_names = [operation.name for operation in before.operations]
        by_old_name = dict(zip(old_names, after.operations, strict=True))
        fields["name"] = after.title
        fields["url"] = after.url
        fields["operations"] = [
            by_old_name[ticked.name].model_copy(update={"asks": ticked.asks})
            for ticked in self.operations
            if ticked.name in by_old_name
        ]
        renamed = {old: new.name for old, new in by_old_name.items() if old != new.name}
        return ScrubbedFunction(fields, text, renamed)

    def _request_for(self, operation: Operation, arguments: dict[str, Any]) -> OutboundRequest:
        in_body = operation.fixed_in_body(self.fixed)
        if in_body:
            body = dict_or_empty(arguments.get(operation.whole_body)) | in_body
            arguments = arguments | {operation.whole_body: body}
        return request_for(operation, arguments)

    def _parameters_without_key(self, operation: Operation) -> dict[str, Any]:
        """An operation's parameters but the API key, which documents often list as one too."""
        key = (self.auth.kind, self.auth.name.lower())
        kept = {
            name
            for name, place in operation.places.items()
            if (place.location, place.name.lower()) != key
        }
        schema = operation.parameters
        properties = {name: child for name, child in schema["properties"].items() if name in kept}
        required = [name for name in schema["required"] if name in kept]
        return schema | {"properties": properties, "required": required}


class OpenApiEntry(FunctionEntry):
    """OpenAPI actions in gpt.yaml: the path of a document, and the operations to tick."""

    kind: Literal["openapi"]
    document: str
    base_url: Url = ""
    # Where the document came from. It is not fetched, but a relative server starts there.
    source_url: SourceUrl = ""
    # Each by its name, or as "GET /path". If it is empty, all are ticked.
    operations: list[str] = []
    # False leaves every operation unticked.
    enabled: bool = True
    # Whether operations ask first, whatever the document says: all, or each that is named.
    confirm: bool | dict[str, bool] = {}
    fixed: FixedValues = {}
    auth: Auth = Auth()

    def imported(self, context: ImportContext) -> OpenApi:
        with context.find_file(self.document).open("rb") as file:
            data = file.read(document.MAX_BYTES + 1)
        try:
            text = document.text_of(data)
            parsed = document.read(text, self.base_url, self.source_url)
        except ValueError as error:
            raise ValidationError(f"{self.document}: {error}") from None
        context.notes.extend(f"{self.document}: {warning}" for warning in parsed.warnings)
        by_route = {f"{each.method} {each.path}": each.name for each in parsed.operations}
        names = [by_route.get(name, name) for name in self.operations]
        ticked = select_named(parsed.operations, names) if self.enabled else []
        if isinstance(self.confirm, dict):
            asks = {by_route.get(name, name): value for name, value in self.confirm.items()}
        else:
            asks = {operation.name: self.confirm for operation in ticked}
        for operation in select_named(parsed.operations, list(asks)):
            operation.asks = asks.get(operation.name)
        check_fixed_are_taken(self.fixed, ticked)
        return OpenApi(
            name=parsed.title,
            url=parsed.url,
            auth=self.auth,
            base_url=self.base_url,
            source_url=self.source_url,
            operations=ticked,
            fixed=self.fixed,
            document=stored.store(text),
        )
