"""A model's reasoning, kept from the call that a client is given until that call comes back.

Model servers want a call back with its signature and its turn's thinking. Clients drop fields that
they do not know, and may not be allowed to read the thinking, so it stays here under the call's id.

When an unstored run is deleted, its reasoning is kept encrypted with that id, which by then only
the client has. It is given back only to the same key, for the same GPT.
"""

import base64
import hmac
import json
import re
from datetime import timedelta

from cryptography.fernet import Fernet
from django.conf import settings
from django.utils import timezone

from builder.accounts.models import ApiKey
from builder.gpts.models import GPT
from runs.api.auth import ApiCaller
from runs.api.extras import CallReasoning
from runs.api.ids import StepId
from runs.api.inputs import IncomingMessage
from runs.api.models import SealedReasoning
from runs.engine.models import Message, Run, Step

LIFETIME = timedelta(days=7)
OWN_CALL_ID = re.compile(r"call_[0-9a-f]{24}")


def of_calls(steps: list[Step], shown: list[Step]) -> dict[str, CallReasoning]:
    """By call id, the reasoning behind the `shown` ones among a run's steps, where there is any."""
    model_steps = {step.place: step for step in steps if step.kind == Step.Kind.MODEL}
    by_call_id = {}
    begun_turns = set()
    for step in shown:
        turn, _, number = step.place.rpartition("/")
        if step.depth or turn not in model_steps:
            continue
        response = model_steps[turn].response
        if not (number.isdigit() and int(number) < len(response.calls)):
            continue
        call_extra = response.calls[int(number)].extra
        if turn not in begun_turns:
            # Gemini signs only the first of a turn's calls, which may be one that is not shown.
            call_extra = call_extra or response.calls[0].extra
            begun_turns.add(turn)
        if call_extra or response.extra:
            by_call_id[StepId.CALL.from_step(step.pk)] = CallReasoning(
                model=response.model, message=response.extra, call=call_extra
            )
    return by_call_id


def keep(run: Run) -> None:
    """Seals the reasoning behind the calls that an unstored run waits for."""
    waiting = list(run.steps.filter(status=Step.Status.NEEDS_RESULT))
    if not waiting:
        return
    by_call_id = of_calls(list(run.steps.filter(kind=Step.Kind.MODEL)), waiting)
    if not (by_call_id and run.gpt_id):
        return
    # The key may have been revoked since the run was read.
    key = ApiKey.objects.filter(pk=run.key_id or 0).first()
    if not key:
        return
    rows = []
    for call_id, reasoning in by_call_id.items():
        digest, cipher = _secrets(key.pk, run.gpt_id, call_id)
        sealed = cipher.encrypt(json.dumps(reasoning).encode()).decode()
        rows.append(SealedReasoning(digest=digest, key=key, sealed=sealed))
    SealedReasoning.objects.bulk_create(rows, ignore_conflicts=True)


def restore(caller: ApiCaller, gpt: GPT, messages: list[IncomingMessage]) -> None:
    """Gives the calls in a client's history the reasoning that they were made with."""
    calls = {
        message.call_id: message
        for message in messages
        if message.role == Message.Role.CALL and OWN_CALL_ID.fullmatch(message.call_id)
    }
    if not calls:
        return
    found = _unseal(caller, gpt, set(calls))
    found |= _from_stored_runs(caller, gpt, set(calls) - set(found))
    for call_id, reasoning in found.items():
        calls[call_id].extra["reasoning"] = reasoning


def delete_expired() -> None:
    expired = SealedReasoning.objects.filter(created_at__lt=timezone.now() - LIFETIME)
    if expired.exists():
        expired.delete()


def _unseal(caller: ApiCaller, gpt: GPT, call_ids: set[str]) -> dict[str, CallReasoning]:
    wanted = {}
    for call_id in call_ids:
        digest, cipher = _secrets(caller.key.pk, gpt.pk, call_id)
        wanted[digest] = (call_id, cipher)
    found: dict[str, CallReasoning] = {}
    for row in SealedReasoning.objects.filter(digest__in=wanted):
        call_id, cipher = wanted[row.digest]
        found[call_id] = json.loads(cipher.decrypt(row.sealed))
    return found


def _from_stored_runs(caller: ApiCaller, gpt: GPT, call_ids: set[str]) -> dict[str, CallReasoning]:
    step_ids = {StepId.CALL.to_step(call_id) for call_id in call_ids}
    asked = Step.objects.filter(pk__in=step_ids, run__key=caller.key, run__gpt=gpt)
    steps_by_run: dict[str, list[Step]] = {}
    for step in Step.objects.filter(run__in=asked.values("run")):
        steps_by_run.setdefault(step.run_id, []).append(step)
    found: dict[str, CallReasoning] = {}
    for steps in steps_by_run.values():
        found |= of_calls(steps, [step for step in steps if step.pk in step_ids])
    return found


def _secrets(key_id: int, gpt_id: str, call_id: str) -> tuple[str, Fernet]:
    """The name of a call's row, and the cipher for it. Neither can be had without the call's id."""
    subject = f"reasoning {key_id} {gpt_id} {call_id}"
    secret = hmac.digest(settings.ENCRYPTION_KEY.encode(), subject.encode(), "sha512")
    return secret[:32].hex(), Fernet(base64.urlsafe_b64encode(secret[32:]))
