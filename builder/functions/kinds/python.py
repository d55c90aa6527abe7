"""The Python function: the builder writes its body, and each call gets a sandbox of its own."""

import ast
import asyncio
import keyword
import textwrap
from collections.abc import Iterator
from typing import Any, Literal, Self

from django import forms
from django.core.exceptions import ValidationError
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from pydantic import Field, model_validator

from builder.functions import plain_schema
from builder.functions.action import Action, ActionResult
from builder.functions.base import SingleFunction
from builder.functions.forms.single import SingleForm
from builder.functions.kinds import FunctionKind
from builder.functions.schema import check_parameters
from builder.lib.addresses import AllowedHosts
from builder.lib.credential import Credential
from builder.lib.redaction import KEY_LEFT_OUT
from builder.sandbox import pool

MAX_CODE_LENGTH = 100_000


class PythonFunction(SingleFunction, str_strip_whitespace=False):
    """A function whose result is what its code returns or prints."""

    kind: Literal["python"] = "python"
    url: Literal[""] = ""
    parameters: dict[str, Any] = {}
    # The body alone. Each parameter is a variable in it, and None if it was not given.
    code: str = Field(max_length=MAX_CODE_LENGTH)

    @model_validator(mode="after")
    def _complete_parameters(self) -> Self:
        check_parameters(self.parameters)
        self.parameters = {"properties": {}, "required": []} | self.parameters | {"type": "object"}
        for name in self._variables():
            if not name.isidentifier() or keyword.iskeyword(name):
                raise ValueError(_("“%(name)s” cannot be the name of a variable.") % {"name": name})
        return self

    @property
    def summary(self) -> str:
        return "Python"

    def action(self) -> Action:
        return Action(
            name=self.name,
            description=self.description,
            parameters=self.parameters,
            method="Python",
            read_only=True,
            call=self._call,
        )

    def places_lacking_keys(self, entered_header: str) -> Iterator[str]:
        if KEY_LEFT_OUT in self.code:
            yield gettext("its code")

    def _variables(self) -> list[str]:
        return [*plain_schema.merged(self.parameters)["properties"], *self.fixed]

    async def _call(
        self, arguments: dict[str, Any], credential: Credential, allowed: AllowedHosts
    ) -> ActionResult:
        variables = {name: arguments.get(name) for name in self._variables()}
        try:
            async with pool.sandbox("function") as sandbox:
                result = await asyncio.to_thread(sandbox.run, self.code, variables)
        except pool.SandboxUnavailable as error:
            return ActionResult(str(error), failed=True)
        text = f"{result.output}{result.ended}".strip()
        return ActionResult(text or "It returned nothing.", failed=not result.succeeded)


class PythonForm(SingleForm):
    model = PythonFunction
    starts_asking = False
    has_test_button = True

    code = forms.CharField(
        label=_("Code"),
        max_length=MAX_CODE_LENGTH,
        strip=False,
        help_text=_(
            "Each parameter is a variable. The model gets what you return or print. It runs in the "
            "sandbox, with numpy and pandas, and with no network."
        ),
        widget=forms.Textarea(
            {
                "rows": 10,
                "class": "mono",
                "spellcheck": "false",
                "placeholder": "return width * height",
            }
        ),
    )

    def warning(self) -> str:
        return pool.unavailable_reason()

    def clean_code(self) -> str:
        code = textwrap.dedent(self.cleaned_data["code"].replace("\r\n", "\n"))
        try:
            ast.parse(code)
        except SyntaxError as error:
            message = _("Line %(line)s: %(why)s")
            raise ValidationError(message % {"line": error.lineno, "why": error.msg}) from None
        except (RecursionError, MemoryError):
            raise ValidationError(_("It is nested too deeply.")) from None
        return code


KIND = FunctionKind(
    model=PythonFunction,
    form=PythonForm,
    label=_("Run Python"),
    hint=_("Work something out with a few lines of your own code."),
    icon="code",
)
