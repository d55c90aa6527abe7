"""Why a file could not be read. The code is stored, so each reader sees their own language."""

from django.utils.translation import gettext_lazy as _

PROBLEMS = {
    "unsupported": _("This kind of file cannot be read. Use PDF, text or Markdown."),
    "empty": _("The file is empty."),
    "too_large": _("The file is over the limit of %(detail)s MB."),
    "too_many_pages": _("The file is over the limit of %(detail)s pages."),
    "password": _("The file needs a password to open. Save a copy without one."),
    "damaged": _("The file is damaged, or is not the kind of file that its name says."),
    "no_text": _("The file has no text in it. It may be a scan or a picture."),
    "slow": _("Reading the file took longer than %(detail)s minutes."),
    "memory": _("Reading the file needed more than %(detail)s GB of memory."),
    "crashed": _("Reading the file stopped unexpectedly. It may be damaged."),
}


class Unreadable(Exception):
    def __init__(self, problem: str, detail: object = "") -> None:
        super().__init__(problem)
        self.problem = problem
        self.detail = str(detail)


def explain(problem: str, detail: str) -> str:
    return str(PROBLEMS[problem]) % {"detail": detail}
