"""Why a file could not be read. The code is stored, so each person sees their own language."""

from django.utils.translation import gettext_lazy as _

from builder.lib import disk

PROBLEMS = {
    "unsupported": _(
        "This kind of file cannot be read. Use PDF, Word, Excel, PowerPoint, CSV, HTML, EPUB, "
        "e-mail (.eml), a picture or any kind of text."
    ),
    "outlook": _(
        "Outlook's own files cannot be read. Save the message as .eml or PDF, and add that."
    ),
    "office_xml": _("The file is in Office's old XML format. Save it as .xlsx or .docx."),
    "empty": _("The file is empty."),
    "too_large": _("The file is over the limit of %(detail)s MB."),
    "too_many_pages": _("The file is over the limit of %(detail)s pages."),
    "too_many_pixels": _("The picture is over the limit of %(detail)s megapixels."),
    "too_much_text": _("The file is over the limit of %(detail)s passages."),
    "unpacks": _("The file unpacks to too much, or is nested too deeply (%(detail)s)."),
    "password": _("The file needs a password to open. Save a copy without one."),
    "damaged": _("The file is damaged, or is not the kind of file that its name says."),
    "encoding": _("The file's encoding is not clear. Choose it here, or save it as UTF-8."),
    "no_text": _("The file has no text in it."),
    "picture": _("The file is blank, or a picture with no text in it."),
    "script": _(
        "The scan is too blurred, or in a script that cannot be read, such as Cyrillic or Korean. "
        "Add a sharper scan, or a copy with typed text."
    ),
    "no_ocr": _(
        "Scans and pictures cannot be read on this server's Python. "
        "That needs Python 3.11 to 3.14, or to 3.13 on an Intel Mac."
    ),
    "no_cells": _("The spreadsheet is empty: no cell holds a value."),
    "slow": _("Reading the file took longer than %(detail)s minutes."),
    "memory": _("Reading the file needed more than %(detail)s GB of memory."),
    "no_room": disk.FULL_MESSAGE,
    "crashed": _(
        "Reading the file stopped unexpectedly. It may be damaged, or need too much memory."
    ),
}

EMBEDDING_PROBLEMS = {
    "refused": _("The model hub refused the download of the search model."),
    "network": _("The search model could not be downloaded. To use a mirror, set HF_ENDPOINT."),
    "disk": _("The search model could not be saved. GPTSMITH_MODELS sets where it goes."),
    "model": _("The search model failed."),
    "size": _("The server's vectors have changed in size. Index again in Settings → Search."),
    "crashed": _("Indexing stopped unexpectedly. The server's log has the details."),
}

RERANKER_DOWNLOAD_PROBLEMS = {
    "refused": _("The model hub refused the download."),
    "network": _("The model hub could not be reached. To use a mirror, set HF_ENDPOINT."),
    "disk": _("The reranking model could not be saved. GPTSMITH_MODELS sets where it goes."),
    "crashed": _("The download stopped unexpectedly."),
}


class UnreadableFile(Exception):
    """A file cannot be read. `problem` is a key of `PROBLEMS`, and `detail` fills it in."""

    def __init__(self, problem: str, detail: object = "") -> None:
        super().__init__(problem)
        self.problem = problem
        self.detail = str(detail)


def explain(problem: str, detail: str) -> str:
    return str(PROBLEMS[problem]) % {"detail": detail}


def explain_embedding(problem: str, detail: str) -> str:
    return f"{EMBEDDING_PROBLEMS[problem]} {detail}".strip()


def explain_reranker_download(problem: str, detail: str) -> str:
    if detail:
        return f"{RERANKER_DOWNLOAD_PROBLEMS[problem]} ({detail})"
    return str(RERANKER_DOWNLOAD_PROBLEMS[problem])
