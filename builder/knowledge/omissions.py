"""What a reading left out of a file. The codes are stored, so each person sees their language."""

from django.utils.translation import gettext_lazy as _

# `names` are the places that a reader gave to `FileToRead.omit`.
OMISSIONS = {
    "hidden_sheets": _("Hidden sheets were left out: %(names)s"),
    "hidden_rows": _("Hidden rows were left out, by their numbers: %(names)s"),
    "hidden_columns": _("Hidden columns were left out: %(names)s"),
    "hidden_cells": _("Cells that their format hides were left out: %(names)s"),
    "cell_formats": _(
        "The formats of these sheets could not be read, so hidden rows and columns are included, "
        "and units may be missing. Save the file as .xlsx: %(names)s"
    ),
    "binary_sheets": _(
        "An .xlsb file is read without its formats, so units and currencies may be missing. "
        "Save it as .xlsx."
    ),
    "sheet_drawings": _("Text boxes and pictures on these sheets could not be read: %(names)s"),
    "hidden_slides": _("Hidden slides were left out: %(names)s"),
    "hidden_text": _("Hidden text was left out."),
    "hidden_on_pages": _("Hidden text was left out. Pages: %(names)s"),
    "formulas": _("These formulas have no saved result, and could not be computed: %(names)s"),
    "pictures": _("Some pictures could not be opened, so any text in them is missing."),
    "old_slides": _(
        "A .ppt file is read with its hidden slides, without links or superscripts, and perhaps "
        "out of order. Struck-out text reads as if it still applied. Save it as .pptx."
    ),
    "symbols": _("Some symbols could not be read, and are shown as �."),
    "script": _(
        "Text was left out that is too blurred, or in a script that cannot be read, such as "
        "Cyrillic or Korean. Pages: %(names)s"
    ),
    "script_in_pictures": _(
        "Text in pictures was left out that is too blurred, or in a script that cannot be read, "
        "such as Cyrillic or Korean."
    ),
    "no_ocr": _(
        "Any text in scans and pictures was left out. "
        "Reading it needs Python 3.11 to 3.14 on the server, or to 3.13 on an Intel Mac."
    ),
    "unclear": _("The scan is unclear, so letters and digits may be wrong. Pages: %(names)s"),
    "unclear_pictures": _("Some pictures are unclear, so their letters and digits may be wrong."),
    "attachments": _("These attachments could not be read: %(names)s"),
}
MAX_SHOWN_NAMES = 12


def describe(omissions: dict[str, list[str]]) -> list[str]:
    """A sentence for each kind of thing that was left out."""
    sentences = []
    for kind, names in omissions.items():
        shown = ", ".join(names[:MAX_SHOWN_NAMES])
        if len(names) > MAX_SHOWN_NAMES:
            shown += ", …"
        sentences.append(str(OMISSIONS[kind]) % {"names": shown})
    return sentences
