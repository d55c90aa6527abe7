"""The HTTP function: one request, which the builder describes or pastes as a curl command."""

from django.utils.translation import gettext_lazy as _

from builder.functions.kinds import FunctionKind
from builder.functions.kinds.http.form import HttpForm
from builder.functions.kinds.http.function import HttpFunction

KIND = FunctionKind(
    model=HttpFunction,
    form=HttpForm,
    label=_("Call a web address"),
    hint=_("Look up an order or send a message. Type the address, or paste a curl command."),
    icon="globe",
)
