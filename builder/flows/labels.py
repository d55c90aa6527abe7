"""What the editor calls the kinds of architecture, the kinds of node and a branch's tests."""

from typing import NamedTuple

from django.utils.functional import Promise
from django.utils.translation import gettext_lazy as _


class ArchitectureLabel(NamedTuple):
    name: Promise
    description: Promise


ARCHITECTURES = {
    "code": ArchitectureLabel(
        _("Code"), _("For exact quotations. Shows passages from your files, and uses no model.")
    ),
    "single": ArchitectureLabel(
        _("Single call"), _("For quick answers from your files. Uses no actions or capabilities.")
    ),
    "chain": ArchitectureLabel(
        _("Chain"), _("For vague questions. Rewords them, searches and answers. Uses no actions.")
    ),
    "router": ArchitectureLabel(
        _("Router"), _("For simple requests. Picks one search or one action, then answers.")
    ),
    "machine": ArchitectureLabel(
        _("State machine"),
        _("For harder requests. Can search again, and use up to three actions in turn."),
    ),
    "agent": ArchitectureLabel(
        _("Agent"), _("For open-ended work. Uses all that the GPT has, and needs a strong model.")
    ),
}
NODE_KINDS = {
    "ask": _("Ask the model"),
    "search": _("Search"),
    "call": _("Use an action or capability"),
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
