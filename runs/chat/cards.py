"""The icon and the title of each kind of step."""

from django.utils.translation import gettext_lazy as _

from runs.engine.visibility import StepView

KINDS = {
    "summary": ("spark", _("Summarise earlier messages")),
    "search_knowledge": ("search", _("Search knowledge")),
    "list_files": ("file", _("List files")),
    "read_file": ("file", _("Read")),
    "run_python": ("code", _("Run Python")),
    "edit_draft": ("pencil", _("Edit the draft")),
    "rule": ("branch", _("Rule")),
    "ask_user": ("person", _("Ask you")),
    "find_tools": ("search", _("Find tools")),
    "web_search": ("globe", _("Search the web")),
    "browse": ("globe", _("Browse")),
    "generate_image": ("picture", _("Draw")),
    "update_plan": ("tasks", _("Plan")),
    "remember": ("person", _("Remember")),
    "recall": ("person", _("Recall")),
    "forget": ("person", _("Forget")),
}


def picture_of(step: StepView) -> str:
    return (
        KINDS[step.kind][0] if step.kind in KINDS else "spark" if step.kind == "model" else "bolt"
    )


def title_of(step: StepView) -> str:
    if step.kind != "model":
        return str(KINDS[step.kind][1]) if step.kind in KINDS else step.name
    if not (step.speaks or step.called):
        return str(_("Ask the model"))
    titles = {
        "started": _("Thinking"),
        "done": _("Chose what to do") if step.called else _("Wrote the answer"),
    }
    return str(titles.get(step.status, _("Asked the model")))
