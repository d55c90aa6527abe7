"""What the editor calls the rungs, the kinds of step and the tests."""

from django.utils.translation import gettext_lazy as _

RUNGS = {
    "code": (_("Code"), _("You decide everything, and no model is called.")),
    "single": (_("Single call"), _("The model writes the reply, from the best passages.")),
    "chain": (_("Chain"), _("Fixed steps: write a query, search, answer.")),
    "router": (_("Router"), _("The model picks one branch, and then answers.")),
    "machine": (_("State machine"), _("The model picks among your arrows, in bounded loops.")),
    "agent": (_("Agent"), _("The model decides every step.")),
}
KINDS = {
    "ask": _("Ask the model"),
    "search": _("Search"),
    "call": _("Call a function or tool"),
    "branch": _("Branch on a rule"),
    "choose": _("Let the model choose"),
    "ask_user": _("Ask the user"),
    "reply": _("Reply"),
}
TEXTS = {
    "ask": _("Prompt"),
    "search": _("Search for"),
    "branch": _("If"),
    "choose": _("Question for the model"),
    "ask_user": _("Question"),
    "reply": _("Text"),
}
TESTS = {
    "empty": _("is empty"),
    "contains": _("contains"),
    "equals": _("is"),
    "above": _("is a number above"),
    "below": _("is a number below"),
}
