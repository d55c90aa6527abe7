"""The HTTP function: one request, which the builder describes or pastes as a curl command."""

from django.utils.translation import gettext_lazy as _

from builder.functions.kinds import FunctionKind
from builder.functions.kinds.http.form import HttpForm
from builder.functions.kinds.http.function import HttpFunction

KIND = FunctionKind(model=HttpFunction, form=HttpForm, label=_("Add function"))
