"""Adding and changing one function of a GPT's draft: the rules that hold for every kind."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from django.core.exceptions import ValidationError
from django.db.models import Q
from django.http import Http404
from django.utils.translation import gettext as _

from builder.accounts.models import Asker, User
from builder.functions import credentials, fixed_values
from builder.functions.base import BaseFunction
from builder.functions.caller import FunctionCaller
from builder.functions.forms.auth import AuthForm
from builder.functions.forms.base import CallableGpt, FunctionForm
from builder.functions.models import PrivateHost, Registration
from builder.functions.oauth import registration
from builder.functions.schema import origin
from builder.gpts import action_references, cleanup, new_draft
from builder.gpts.models import GPT
from builder.gpts.spec import MAX_ACTIONS, MAX_FUNCTIONS, Spec
from builder.lib import event_loop, outbound
from builder.lib.addresses import AllowedHosts
from builder.lib.credential import Credential


@dataclass
class ChangeReport:
    """What a builder is told after saving or removing a function, besides what they typed."""

    # What was done for them.
    notes: list[str] = field(default_factory=list)
    # What they should look at.
    warnings: list[str] = field(default_factory=list)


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
        names: set[str] = set()
        for other in self.gpt.spec.functions:
            if other.id != own_id:
                names.update([other.name], (item.name for item in other.items))
        return names

    @cached_property
    def allowed_hosts(self) -> AllowedHosts:
        return PrivateHost.objects.open_to(self.user.pk)

    @property
    def fingerprint(self) -> str:
        """A digest of the saved function, by which `save` tells that it was changed elsewhere."""
        return _fingerprint(self.before)

    @property
    def saving_opens_hosts(self) -> bool:
        """Whether this save would let someone else's function reach the hosts for admins."""
        if not (self.before and self.before.untrusted and self.is_trusted):
            return False
        hosts = PrivateHost.objects
        return hosts.open_to(self.gpt.owner_id) != hosts.open_to(None)

    @property
    def shares_secret(self) -> bool:
        """Whether a new value for the saved function's secret can reach a published version."""
        return bool(self.before and self._is_used_alike_in_a_version(self.before))

    @property
    def is_signed_in(self) -> bool:
        if not self.before or self.before.auth.kind != "oauth":
            return False
        caller = FunctionCaller.of(self.before, self.gpt.owner_id, Asker(self.user.pk))
        return caller.oauth.grants.exists()

    @property
    def registration(self) -> Registration | None:
        """The saved function's newest client, if its sign-in server was discovered."""
        if not self.before or not self.before.auth.is_discovered:
            return None
        return registration.of(self.before).first()

    def callable_gpts(self) -> dict[str, CallableGpt]:
        # An editor must not reach the owner's other GPTs through this one.
        known = Q(pk__in=GPT.objects.usable_by(self.user.pk or 0))
        if self.before:
            known |= Q(pk=self.before.called_gpt)
        others = GPT.objects.usable_by(self.gpt.owner_id).filter(known).exclude(pk=self.gpt.pk)
        gpts = {}
        for gpt in others.select_related("published"):
            if gpt.published:
                spec = gpt.published.spec
                # An assistant that was made through the API need not have a name.
                name = " ".join(spec.name.split()) or _("Untitled GPT")
                gpts[gpt.pk] = CallableGpt(name, spec.description)
        return gpts

    def caller(self, function: BaseFunction, typed_secret: str) -> FunctionCaller:
        """The caller of a function that is not yet saved, with the person's own hosts."""
        self._check_secret(function, typed_secret)
        return FunctionCaller(
            function=function,
            asker=Asker(self.user.pk),
            secret=typed_secret or credentials.reveal(function, self.gpt.owner_id),
            allowed=self.allowed_hosts,
        )

    def credential(
        self, function: BaseFunction, typed_secret: str, refused: Credential | None = None
    ) -> Credential:
        return event_loop.submit(self.caller(function, typed_secret).credential(refused)).result()

    def posted_function(self, form: FunctionForm) -> BaseFunction:
        """The form's function. Raises a ValidationError if it is wrong or lacks its secret."""
        function = form.function()
        self._check_secret(function, form.auth.typed_secret)
        return function

    def save_for_sign_in(self, form: FunctionForm, fingerprint: str, afresh: bool) -> BaseFunction:
        """Saves the form's function if people can sign in to it. Raises RequestFailed if not.

        With `afresh`, the next sign-in does not use the client that earlier ones did.
        """
        function = self.posted_function(form)
        if function.auth.kind != "oauth":
            raise ValidationError(_("Choose OAuth under Authentication first."))
        if function.auth.is_discovered:
            registration.find_server(function, self.allowed_hosts)
        self._save(function, form, fingerprint)
        if afresh:
            registration.retire(function)
        return function

    def save(self, form: FunctionForm, fingerprint: str) -> ChangeReport:
        """Puts the form's function in the draft. Steps and checks follow what it renames."""
        return self._save(self.posted_function(form), form, fingerprint)

    def _save(self, function: BaseFunction, form: FunctionForm, fingerprint: str) -> ChangeReport:
        if not self.is_trusted:
            self._restrict(function)
        report = ChangeReport(warnings=[*form.changes(), *_warnings_of_keys(function)])
        with self.gpt.editing() as spec:
            current = _find(spec, self.before.id if self.before else "")
            if _fingerprint(current) != fingerprint:
                raise ValidationError(
                    _(
                        "This action was changed elsewhere since you opened it. "
                        "Copy what you typed, then open it again."
                    )
                )
            broken = action_references.broken(spec)
            if current:
                report.notes += action_references.follow(spec, current, form.renames(function))
                spec.functions[spec.functions.index(current)] = function
            else:
                had_tools = new_draft.has_tools(spec)
                spec.functions.append(function)
                if new_draft.follow_tools(spec, had_tools):
                    report.notes.append(_("The architecture is now Agent, which can use actions."))
            _check_counts(spec)
            report.warnings += action_references.broken_since(spec, broken)
            report.notes += self._store_secret(function, form.auth)
            form.store(function)
        if current:
            cleanup.release(self.gpt, current.stored_names)
        return report

    def _store_secret(self, function: BaseFunction, form: AuthForm) -> list[str]:
        """Stores the function's secret, and says what published versions use from now on.

        A new value for the same use is how a leaked key is replaced, so it reaches the versions
        that share the old one. Any other change gives the draft a secret of its own.
        """
        owner_id = self.gpt.owner_id
        typed = form.typed_secret
        is_same_use = bool(self.before and credentials.authenticate_alike(self.before, function))
        if is_same_use and not typed:
            return []
        notes = []
        if is_same_use and not any(self._sharers(function)):
            # A preview that waits on a card still names this secret.
            credentials.replace(function, typed, owner_id)
        elif typed and form.replaces_published and self._is_used_alike_in_a_version(function):
            credentials.replace(function, typed, owner_id)
            notes.append(_("The published versions that had the old secret now use the new one."))
        elif value := typed or credentials.reveal(function, owner_id):
            credentials.store(function, value, owner_id)
        return notes + self._notes_on_published(function)

    def _notes_on_published(self, function: BaseFunction) -> list[str]:
        published = self.gpt.published.spec.functions if self.gpt.published else []
        if any(each.id == function.id and each.auth != function.auth for each in published):
            return [_("The published version keeps its own authentication until you publish.")]
        return []

    def _is_used_alike_in_a_version(self, function: BaseFunction) -> bool:
        sharers = self._sharers(function)
        return any(credentials.authenticate_alike(other, function) for other in sharers)

    def _sharers(self, function: BaseFunction) -> Iterator[BaseFunction]:
        """The functions of versions that name this function's secret, the newest first."""
        secret = function.auth.secret
        if not secret:
            return
        versions = self.gpt.versions.filter(frozen__functions__icontains=secret)
        for version in versions.order_by("-number"):
            yield from (other for other in version.spec.functions if other.auth.secret == secret)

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


def remove(gpt: GPT, function_id: str) -> ChangeReport:
    """Takes a function out of the draft, and deletes what only it used."""
    with gpt.editing() as spec:
        broken = action_references.broken(spec)
        removed = [function for function in spec.functions if function.id == function_id]
        had_tools = new_draft.has_tools(spec)
        spec.functions = [function for function in spec.functions if function.id != function_id]
        new_draft.follow_tools(spec, had_tools)
    cleanup.release(gpt, [name for function in removed for name in function.stored_names])
    return ChangeReport(warnings=action_references.broken_since(spec, broken))


def _warnings_of_keys(function: BaseFunction) -> list[str]:
    names = dict.fromkeys(name for name, _key in fixed_values.keys_in(function.fixed))
    if not names:
        return []
    message = _(
        "%(names)s looks like a key. A fixed value is not encrypted, and everyone who edits this "
        "GPT can read it. If the service allows, enter it under Authentication instead."
    )
    return [message % {"names": ", ".join(names)}]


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
    # Fixed values are part of what is asked for, and may be part of the address.
    fixed = json.dumps(function.fixed, sort_keys=True)
    requests = {(f"{what} {fixed}", url) for what, url in function.requests()}
    requests.add(("POST", function.auth.token_url))
    if function.auth.is_discovered:
        # The server is asked where people sign in, even while none of its tools is ticked.
        requests.add(("discover", function.url))
    return {(what, url) for what, url in requests if url}


def _check_counts(spec: Spec) -> None:
    if len(spec.functions) > MAX_FUNCTIONS or spec.action_count > MAX_ACTIONS:
        message = _(
            "A GPT holds at most %(functions)s actions, with %(operations)s operations in all."
        )
        limits = {"functions": MAX_FUNCTIONS, "operations": f"{MAX_ACTIONS:,}"}
        raise ValidationError(message % limits)
