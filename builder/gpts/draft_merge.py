"""Saves the editor's form by a three-way merge, a value at a time.

The form sends all its values, and a fingerprint of each as it was filled: its base. A value that
differs from its base was changed by the person, and one in the draft that does was changed
elsewhere. Nothing is kept between requests, so sending a form twice changes nothing more.
"""

import json
from dataclasses import dataclass, field
from typing import Any

from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.utils.translation import gettext as _

from builder.gpts import draft_form, new_draft
from builder.gpts.models import GPT
from builder.gpts.spec import Spec


@dataclass
class DraftMerge:
    """What became of a form's values, each under its key in `draft_form.KEYS`."""

    # Changed by the person alone: the values to store.
    changes: dict[str, Any] = field(default_factory=dict)
    # Changed elsewhere alone. The form takes these.
    incoming: list[str] = field(default_factory=list)
    # Changed on both sides. The draft and the form each keep theirs until the person chooses.
    conflicts: list[str] = field(default_factory=list)
    # Why a value was refused.
    errors: dict[str, str] = field(default_factory=dict)

    @property
    def unsaved(self) -> list[str]:
        return [*self.conflicts, *self.errors]


def save(gpt: GPT, data: QueryDict) -> DraftMerge:
    """Stores what the person changed, where that is valid and overwrites nobody's change."""
    merge = _compare(gpt.spec, data)
    # A form that only catches up must not count as a change, or two would wake each other forever.
    if not merge.changes:
        return merge
    with gpt.editing() as spec:
        merge = _compare(spec, data)
        had_tools = new_draft.has_tools(spec)
        for key, value in merge.changes.items():
            draft_form.write(spec, key, value)
        if "architecture" not in merge.changes and new_draft.follow_tools(spec, had_tools):
            merge.incoming.append("architecture")
    return merge


def _compare(spec: Spec, data: QueryDict) -> DraftMerge:
    merge = DraftMerge()
    bases = _bases(data)
    for key, text in draft_form.posted(data, has_all_checkboxes=bool(bases)).items():
        mine = draft_form.fingerprint(key, text)
        stored = draft_form.fingerprint(key, draft_form.shown(spec, key))
        base = bases.get(key, stored)
        if mine == stored:
            continue
        if mine == base:
            merge.incoming.append(key)
            continue
        try:
            value = draft_form.clean(key, text)
        except ValidationError as error:
            merge.errors[key] = error.messages[0]
            continue
        if stored == base:
            merge.changes[key] = value
        else:
            merge.conflicts.append(key)
    return merge


def _bases(data: QueryDict) -> dict[str, str]:
    """The form's fingerprints. A request without them sets just the values that it has."""
    try:
        return dict(json.loads(data.get("base", "{}")))
    except (ValueError, TypeError, RecursionError):
        raise ValidationError(
            _("This page is out of date. Copy what you typed, then reload.")
        ) from None
