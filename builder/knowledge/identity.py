"""The names and addresses that count as the same, so that a file is known when it comes again."""

from collections import Counter
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from builder.knowledge.models import Document
from builder.lib.unicode_forms import normalize

DEFAULT_PORTS = {"http": ":80", "https": ":443"}


def name_key(name: str) -> str:
    """A name without its case or its Unicode spelling: macOS may send “é” as two characters."""
    return normalize("NFKC", normalize("NFKC", name).casefold())


def address_key(url: str) -> str:
    """An address without what seldom changes the page. The case of its path does count."""
    try:
        parts = urlsplit(url)
    except ValueError:
        # An imported file's address is whatever gpt.yaml said.
        return url
    host = parts.netloc.lower().removesuffix(DEFAULT_PORTS.get(parts.scheme, ""))
    path = normalize("NFC", unquote(parts.path, errors="surrogateescape"))
    pairs = parse_qsl(parts.query, keep_blank_values=True, errors="surrogateescape")
    untracked = [(name, value) for name, value in pairs if not name.startswith("utm_")]
    query = urlencode(sorted(untracked), errors="surrogateescape")
    return f"{host.removeprefix('www.')}{path.rstrip('/')}?{query}"


def is_same(document: Document, name: str, url: str) -> bool:
    """Whether a document is an edition of the file that has this name and address."""
    # Many pages of a site have one title, so two addresses are never judged by their names.
    if document.url and url:
        return address_key(document.url) == address_key(url)
    return name_key(document.name) == name_key(name)


def namesakes(documents: list[Document]) -> set[str]:
    """The ids of the files that share their name, and of the pages that share their address."""
    keys = {document.pk: _key(document) for document in documents}
    counts = Counter(keys.values())
    return {pk for pk, key in keys.items() if counts[key] > 1}


def _key(document: Document) -> str:
    if document.url:
        return address_key(document.url)
    return name_key(document.name)
