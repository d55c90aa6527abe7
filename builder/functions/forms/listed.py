"""The form of a function whose actions come from elsewhere, and are ticked in a list."""

import json
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from django import forms
from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.utils.translation import gettext as _

from builder.functions import fixed_values, plain_schema
from builder.functions.action import Action
from builder.functions.forms.base import Fragment, FunctionForm
from builder.functions.forms.choices import (
    ActionChoice,
    Decision,
    ListedAction,
    check_fixed_are_taken,
    choose,
    describe_changes,
    new_names,
)
from builder.functions.forms.fixed_rows import FixedRows
from builder.functions.json_schemas import dict_or_empty
from builder.functions.samples import parse_typed
from builder.lib.text import json_as_text


class ListedForm(FunctionForm):
    """A list of actions with a tick each. A subclass implements `items` and `saved_decisions`."""

    # The list that was on the screen: its names, and the effect of each.
    known = forms.CharField(required=False, widget=forms.HiddenInput)
    effects = forms.JSONField(required=False, widget=forms.HiddenInput)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._saved_fixed: dict[str, Any] = self.before.fixed if self.before else {}
        if "rows-TOTAL_FORMS" in self.data:
            self.rows = FixedRows(self.data, prefix="rows")
        else:
            saved = self._saved_fixed.items()
            initial = [{"name": name, "value": json_as_text(value)} for name, value in saved]
            self.rows = FixedRows(initial=initial, prefix="rows")

    def items(self) -> Sequence[ListedAction]:
        """Every action that can be ticked."""
        raise NotImplementedError

    def saved_decisions(self) -> dict[str, Decision] | None:
        """The saved function's decisions, by name. None if no list of it has been saved."""
        raise NotImplementedError

    @property
    def knows_all_saved(self) -> bool:
        """Whether what is not among the saved decisions is certainly new."""
        return True

    def dialog_context(self) -> dict[str, Any]:
        return {"choices": self.choices} if self.before else {}

    def buttons(self) -> dict[str, Callable[[], Fragment]]:
        return {"list": self.show_list}

    def show_list(self) -> Fragment:
        # A server may need the key to answer, so all the fields must be right.
        self.function()
        return self.list_fragment()

    def list_fragment(self, **context: Any) -> Fragment:
        context |= {"choices": self.choices, "fresh": True}
        return Fragment("functions/choices.html", context)

    @cached_property
    def choices(self) -> list[ActionChoice]:
        """The list's rows. A first list starts ticked; after that, what is new does not."""
        latest = self._original | self._posted
        return [
            choose(item, latest.get(item.name), self._original.get(item.name))
            for item in self.items()
        ]

    def changes(self) -> list[str]:
        return list(describe_changes(self.choices, self._original, self.knows_all_saved))

    def chosen(self) -> list[Any]:
        """The items that are ticked, or else the one whose Test button was pressed."""
        tested = self.data.get("target")
        if tested:
            return [choice.item for choice in self.choices if choice.item.name == tested]
        return [choice.item for choice in self.choices if choice.ticked]

    def fixed(self) -> dict[str, Any]:
        """The fixed values in the rows. Raises a ValidationError."""
        # A name can be put right only once the list is there.
        if not self.rows.is_bound or self.data.get("action") == "list":
            return self._saved_fixed
        if not self.rows.is_valid():
            problems = [str(error) for error in self.rows.non_form_errors()]
            for row in self.rows:
                problems += [f"{field.label}: {error}" for field in row for error in field.errors]
            raise ValidationError(problems)
        rows = [row for row in self.rows if row.cleaned_data]
        chosen = self.chosen()
        fixed = {
            row.cleaned_data["name"]: row.typed_value(self._saved_fixed, chosen) for row in rows
        }
        if len(fixed) < len(rows):
            raise ValidationError(_("Two parameters have the same name."))
        if not self.data.get("target"):
            check_fixed_are_taken(fixed, chosen)
        return fixed

    def parameter_names(self) -> list[str]:
        """The names that are suggested for a fixed value."""
        names: set[str] = set()
        for choice in self.choices:
            names.update(fixed_values.declared_in(choice.item.parameters))
        return sorted(names)

    def names(self) -> list[str]:
        """The next `known`. What was unticked stays in it, as a half-typed schema may lack it."""
        listed = [choice.item.name for choice in self.choices]
        unticked = [name for name, decision in self._posted.items() if not decision.ticked]
        return list(dict.fromkeys([*listed, *unticked]))

    def effects_json(self) -> str:
        """The next `effects`."""
        return json.dumps({choice.item.name: choice.item.effect for choice in self.choices})

    def samples(self, action: Action) -> dict[str, Any]:
        samples = {}
        for name, schema in plain_schema.merged(action.parameters)["properties"].items():
            text = self.data.get(f"sample {action.name} {name}")
            if text:
                samples[name] = parse_typed(text, schema)
        return samples

    @cached_property
    def _saved_as_named(self) -> dict[str, Decision] | None:
        return self.saved_decisions() if self.before else None

    @cached_property
    def _saved(self) -> dict[str, Decision] | None:
        """The saved decisions, by the names that their actions have now."""
        saved = self._saved_as_named
        if saved is None:
            return None
        return {self._new_names.get(name, name): decision for name, decision in saved.items()}

    @cached_property
    def _new_names(self) -> dict[str, str]:
        """By its saved name, the name of each ticked action that is now listed under another."""
        saved = self._saved_as_named
        if not saved:
            return {}
        ticked = [decision.item for decision in saved.values() if decision.item]
        # One that was left unticked is not a new name for another.
        listed = [each for each in self.items() if each.name not in saved or saved[each.name].item]
        return new_names(ticked, listed)

    @cached_property
    def _original(self) -> dict[str, Decision]:
        """What the list is compared with: the saved one, else the one on screen, else itself."""
        if self._saved is not None:
            return self._saved
        if any(item.name in self._posted for item in self.items()):
            return self._posted
        return {item.name: Decision.to_use(item) for item in self.items()}

    @cached_property
    def _posted(self) -> dict[str, Decision]:
        if not isinstance(self.data, QueryDict):
            return {}
        ticked = set(self.data.getlist("ticked"))
        asking = set(self.data.getlist("asks"))
        on_screen = dict_or_empty(self.cleaned_data.get("effects"))
        saved = self._saved_as_named or {}
        effects = {name: decision.effect for name, decision in saved.items()} | on_screen
        decisions = {}
        for name in self.cleaned_data.get("known", "").splitlines():
            # A box that was not on the screen has not been unticked.
            had_box = name in on_screen or (asking and not on_screen)
            decisions[name] = Decision(
                ticked=name in ticked,
                effect=str(effects.get(name, "")),
                asks=name in asking if had_box else None,
            )
        for old, new in self._new_names.items():
            if old in decisions:
                decisions.setdefault(new, decisions.pop(old))
        return decisions
