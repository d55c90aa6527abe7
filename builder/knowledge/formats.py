"""The kinds of file that can be read, and the limits on them."""

from pathlib import PurePath

from django.utils.translation import gettext_lazy as _

from builder.knowledge.problems import UnreadableFile

MAX_BYTES = 200 * 2**20
MAX_UNPACKED_BYTES = 2**30
MAX_PAGES = 10_000
MAX_PASSAGES = 1_000_000
# The memory and the time that reading one file may take.
MAX_GIGABYTES = 4
MAX_MINUTES = 30
# OCR is slow, so each page that needs it adds this to the time allowed.
OCR_SECONDS = 30

# Each module in `readers`, and the suffixes that it is for. Any other file is tried as plain text.
SUFFIXES = {
    "pdf": ".pdf",
    "office": ".docx .docm .dotx .doc .odt .rtf .epub .ppt .pps .odp .wps .dps",
    "slides": ".pptx .pptm .ppsx",
    "workbook": ".xlsx .xlsm .xlsb .xls .ods .et",
    "delimited": ".csv .tsv",
    "html": ".html .htm .xhtml .shtml",
    "mhtml": ".mht .mhtml",
    "mail": ".eml .mbox",
    "markdown": ".md .markdown .mdx",
    "json": ".json .jsonl .ndjson .ipynb",
    "image": ".png .jpg .jpeg .webp .gif .bmp .tif .tiff",
    "plain": ".txt",
}
# The readers whose files are zip archives, OLE containers or RTF. No other is given such a file.
CONTAINER_READERS = {"office", "slides", "workbook"}
# The readers whose files have tables for SQL.
TABLE_READERS = ("delimited", "workbook")
TABLE_SUFFIXES = [suffix for reader in TABLE_READERS for suffix in SUFFIXES[reader].split()]
# The readers whose files have pages that can be shown as pictures.
DRAWN_KINDS = ("pdf", "image")

READERS = {suffix: reader for reader, suffixes in SUFFIXES.items() for suffix in suffixes.split()}

ENCODINGS = {
    "utf-8": "UTF-8",
    "utf-16": "UTF-16",
    "utf-16-le": "UTF-16 LE",
    "utf-16-be": "UTF-16 BE",
    "utf-32": "UTF-32",
    "gb18030": _("Simplified Chinese (GBK, GB18030)"),
    "cp950": _("Traditional Chinese (Big5)"),
    "big5hkscs": _("Hong Kong Chinese (Big5-HKSCS)"),
    "cp932": _("Japanese (Shift-JIS)"),
    "euc_jp": _("Japanese (EUC-JP)"),
    "iso2022_jp": _("Japanese (ISO-2022-JP)"),
    "cp949": _("Korean (EUC-KR)"),
    "cp1252": _("Western (Windows-1252, Latin-1)"),
    "iso8859-15": _("Western (ISO-8859-15)"),
    "mac-roman": _("Western (Mac)"),
    "cp850": _("Western (DOS)"),
    "cp1250": _("Central European (Windows-1250)"),
    "iso8859-2": _("Central European (ISO-8859-2)"),
    "cp1251": _("Cyrillic (Windows-1251)"),
    "koi8-r": _("Cyrillic (KOI8-R)"),
    "cp1253": _("Greek (Windows-1253)"),
    "cp1254": _("Turkish (Windows-1254)"),
    "cp1255": _("Hebrew (Windows-1255)"),
    "cp1256": _("Arabic (Windows-1256)"),
    "cp1257": _("Baltic (Windows-1257)"),
    "cp1258": _("Vietnamese (Windows-1258)"),
    "cp874": _("Thai (Windows-874)"),
}


def checked_suffix(name: str, size: int) -> str:
    """The suffix to read a file by, which is empty if no reader has it. Raises UnreadableFile."""
    if size > MAX_BYTES:
        raise too_large()
    if not size:
        raise UnreadableFile("empty")
    suffix = PurePath(name).suffix.lower()
    return suffix if suffix in READERS else ""


def check_page_count(count: int) -> None:
    if count > MAX_PAGES:
        raise UnreadableFile("too_many_pages", f"{MAX_PAGES:,}")


def too_large() -> UnreadableFile:
    return UnreadableFile("too_large", MAX_BYTES // 2**20)


def is_uncertain(encoding: str) -> bool:
    """Whether a text in this encoding could as well be in another, so that it is worth naming."""
    return bool(encoding) and "utf" not in encoding and encoding != "ascii"
