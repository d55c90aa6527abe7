"""The names and addresses that count as the same, so that a file is known when it comes again."""

import re
from collections import Counter
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from builder.knowledge.models import Document
from builder.lib.unicode_forms import normalize

DEFAULT_PORTS = {"http": ":80", "https": ":443"}
SUFFIX = re.compile(r"(?<=[^/])\.\d?[A-Za-z][A-Za-z0-9]{0,9}\Z")


def name_key(name: str) -> str:
    """A name without its case or its Unicode spelling: macOS may send “é” as two characters."""
    return normalize("NFKC", normalize("NFKC", name).casefold())


def stem(name: str) -> str:
    """A name without its suffix. A path keeps its folders, and “Version 2.1 notes” stays whole."""
    return SUFFIX.sub("", name)


def last_part(name: str) -> str:
    """A path without its folders."""
    return name.rpartition("/")[2]


def public_address(document: Document) -> str:
    """The address to cite a site's page by. That of a page added alone may be a secret."""
    if document.collection_id and document.url.lower().startswith(("http://", "https://")):
        return document.url
    return ""


def download_name(document: Document) -> str:
    """The name to save a document as. It has no folders, and a page's title gets a suffix."""
    name = document.name
    if not public_address(document):
        return last_part(name)
    suffix = document.content.suffix
    name = " ".join(re.sub(r'[/\\:*?"<>|]', " ", name).split())
    if name.lower().endswith(suffix):
        return name
    return f"{name or 'page'}{suffix}"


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
