"""What the editor calls the kinds of architecture, the kinds of node and a branch's tests."""

from typing import NamedTuple

from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _


class ArchitectureLabel(NamedTuple):
    name: Promise
    description: Promise


ARCHITECTURES = {
    "code": ArchitectureLabel(_("Code"), _("You decide everything, and no model is called.")),
    "single": ArchitectureLabel(
        _("Single call"), _("The model writes the reply, from the best passages.")
    ),
    "chain": ArchitectureLabel(_("Chain"), _("Fixed steps: write a query, search, answer.")),
    "router": ArchitectureLabel(_("Router"), _("The model picks one branch, and then answers.")),
    "machine": ArchitectureLabel(
        _("State machine"), _("The model picks among your arrows, in bounded loops.")
    ),
    "agent": ArchitectureLabel(_("Agent"), _("The model decides every step.")),
}
NODE_KINDS = {
    "ask": _("Ask the model"),
    "search": _("Search"),
    "call": _("Call a function or tool"),
    "branch": _("Branch on a rule"),
    "choose": _("Let the model choose"),
    "ask_user": _("Ask the user"),
    "reply": _("Reply"),
}
# By a node's kind, the label of its `text` field.
NODE_TEXTS = {
    "ask": _("Prompt"),
    "search": _("Search for"),
    "branch": _("If"),
    "choose": _("Question for the model"),
    "ask_user": _("Question"),
    "reply": _("Text"),
}
BRANCH_TESTS = {
    "empty": _("is empty"),
    "contains": _("contains"),
    "equals": _("is"),
    "above": _("is a number above"),
    "below": _("is a number below"),
}
