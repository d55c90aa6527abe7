"""Adding and changing one function of a GPT's draft: the rules that hold for every kind."""

import hashlib
from functools import cached_property

from django.core.exceptions import ValidationError
from django.db.models import Q
from django.http import Http404
from django.utils.translation import gettext as _

from builder.accounts.models import Asker, User
from builder.functions import credentials
from builder.functions.base import BaseFunction
from builder.functions.caller import FunctionCaller
from builder.functions.forms.base import CallableGpt, FunctionForm
from builder.functions.models import PrivateHost
from builder.functions.schema import origin
from builder.gpts import cleanup
from builder.gpts.models import GPT
from builder.gpts.spec import MAX_ACTIONS, MAX_FUNCTIONS, Spec
from builder.lib import event_loop, outbound
from builder.lib.addresses import AllowedHosts
from builder.lib.credential import Credential


class FunctionEditor:
    """One person, editing one function of a draft. It is the `EditorContext` of their form."""

    def __init__(self, gpt: GPT, user: User, function_id: str = "") -> None:
        """With no `function_id`, the function is new. An unknown one raises Http404."""
        self.gpt = gpt
        self.user = user
        self.before = _find(gpt.spec, function_id)
        # Whether the person may choose requests that reach the owner's private hosts.
        self.is_trusted = user.pk == gpt.owner_id or user.is_staff

    @property
    def taken_names(self) -> set[str]:
        own_id = self.before.id if self.before else ""
        return {other.name for other in self.gpt.spec.functions if other.id != own_id}

    @cached_property
    def allowed_hosts(self) -> AllowedHosts:
        return PrivateHost.objects.open_to(self.user.pk)

    @property
    def fingerprint(self) -> str:
        """A digest of the saved function, by which `save` tells that another tab changed it."""
        return _fingerprint(self.before)

    @property
    def saving_opens_hosts(self) -> bool:
        """Whether this save would let someone else's function reach the hosts for admins."""
        if not (self.before and self.before.untrusted and self.is_trusted):
            return False
        hosts = PrivateHost.objects
        return hosts.open_to(self.gpt.owner_id) != hosts.open_to(None)

    def callable_gpts(self) -> dict[str, CallableGpt]:
        # An editor must not reach the owner's other GPTs through this one.
        known = Q(pk__in=GPT.objects.usable_by(self.user.pk or 0))
        if self.before:
            known |= Q(pk=self.before.called_gpt)
        others = GPT.objects.usable_by(self.gpt.owner_id).filter(known).exclude(pk=self.gpt.pk)
        return {
            gpt.pk: CallableGpt(gpt.published.spec.name, gpt.published.spec.description)
            for gpt in others.select_related("published")
            if gpt.published
        }

    def caller(self, function: BaseFunction, typed_secret: str) -> FunctionCaller:
        """The caller of a function that is not yet saved, with the person's own hosts."""
        self._check_secret(function, typed_secret)
        return FunctionCaller(
            function=function,
            asker=Asker(self.user.pk),
            secret=typed_secret or credentials.reveal(function, self.gpt.owner_id),
            allowed=self.allowed_hosts,
        )

    def credential(self, function: BaseFunction, typed_secret: str) -> Credential:
        return event_loop.submit(self.caller(function, typed_secret).credential()).result()

    def posted_function(self, form: FunctionForm) -> BaseFunction:
        """The form's function. Raises a ValidationError if it is wrong or lacks its secret."""
        function = form.function()
        self._check_secret(function, form.auth.typed_secret)
        return function

    def save(self, form: FunctionForm, fingerprint: str) -> list[str]:
        """Puts the form's function in the draft, and returns what changed that was not typed."""
        function = self.posted_function(form)
        if not self.is_trusted:
            self._restrict(function)
        changes = form.changes()
        with self.gpt.editing() as spec:
            current = _find(spec, self.before.id if self.before else "")
            if _fingerprint(current) != fingerprint:
                raise ValidationError(_("This function was changed in another tab. Open it again."))
            if current:
                spec.functions[spec.functions.index(current)] = function
            else:
                spec.functions.append(function)
            _check_counts(spec)
            if form.auth.typed_secret:
                credentials.store(function, form.auth.typed_secret, self.gpt.owner_id)
            form.store(function)
        if current:
            cleanup.release(self.gpt, current.stored_names)
        return changes

    def _check_secret(self, function: BaseFunction, typed_secret: str) -> None:
        if function.auth.kind == "none" or typed_secret:
            return
        if function.auth.secret and not credentials.find(function, self.gpt.owner_id):
            raise ValidationError(_("The host has changed, so enter the secret again."))
        if function.auth.lacks_secret:
            raise ValidationError(_("Enter the secret, or choose no authentication."))

    def _restrict(self, function: BaseFunction) -> None:
        """Keeps the requests that an untrusted person chose from the hosts for admins."""
        new_requests = _requests(function)
        was_untrusted = False
        if self.before:
            new_requests -= _requests(self.before)
            was_untrusted = self.before.untrusted
        function.untrusted = was_untrusted or bool(new_requests)
        if not self.allowed_hosts.withheld:
            return
        # A new request to such a host is refused now, as it would fail in every run.
        by_origin = {origin(url): url for _what, url in new_requests}
        try:
            for url in by_origin.values():
                event_loop.submit(outbound.check_not_withheld(url, self.allowed_hosts)).result()
        except outbound.RequestFailed as error:
            raise ValidationError(str(error)) from None


def remove(gpt: GPT, function_id: str) -> None:
    """Takes a function out of the draft, and deletes what only it used."""
    with gpt.editing() as spec:
        removed = [function for function in spec.functions if function.id == function_id]
        spec.functions = [function for function in spec.functions if function.id != function_id]
    cleanup.release(gpt, [name for function in removed for name in function.stored_names])


def _find(spec: Spec, function_id: str) -> BaseFunction | None:
    if not function_id:
        return None
    for function in spec.functions:
        if function.id == function_id:
            return function
    raise Http404


def _fingerprint(function: BaseFunction | None) -> str:
    if not function:
        return ""
    return hashlib.sha256(function.model_dump_json().encode()).hexdigest()


def _requests(function: BaseFunction) -> set[tuple[str, str]]:
    requests = function.requests() | {("POST", function.auth.token_url)}
    return {(what, url) for what, url in requests if url}


def _check_counts(spec: Spec) -> None:
    if len(spec.functions) > MAX_FUNCTIONS or spec.action_count > MAX_ACTIONS:
        message = _(
            "A GPT holds at most %(functions)s functions, with %(operations)s operations in all."
        )
        limits = {"functions": MAX_FUNCTIONS, "operations": f"{MAX_ACTIONS:,}"}
        raise ValidationError(message % limits)
