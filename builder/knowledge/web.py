"""Fetches a web page, or any other file, by its address."""

import html
import mimetypes
import re
from pathlib import PurePosixPath
from urllib.parse import unquote, urlsplit

from django.core.files.base import ContentFile
from django.utils.translation import gettext as _

from builder.accounts.models import User
from builder.functions.models import PrivateHost
from builder.knowledge import formats
from builder.knowledge.models import Document
from builder.knowledge.problems import UnreadableFile
from builder.lib import event_loop, outbound

SECONDS = 120
TITLE = re.compile(r"<title[^<>]*>([^<\ufffd]+)</title>", re.IGNORECASE)


def add(owner: User, url: str, editor: User) -> Document:
    """A document of the owner's, from a host that the editor who adds it may reach.

    Raises outbound.Failure or Unreadable."""
    request = outbound.OutboundRequest("GET", url, headers={"Accept": "text/html, */*;q=0.8"})
    allowed = PrivateHost.objects.open_to(editor.pk)
    reply = event_loop.submit(
        outbound.fetch(request, allowed, None, formats.MAX_BYTES, SECONDS)
    ).result()
    if reply.status >= 300:
        raise outbound.RequestFailed(
            _("The server answered HTTP %(status)d.") % {"status": reply.status}
        )
    if reply.cut:
        raise UnreadableFile("too_large", formats.MAX_BYTES // 2**20)
    return Document.objects.add(owner, name_of(reply), ContentFile(reply.body), reply.charset, url)


def name_of(reply: outbound.OutboundResponse) -> str:
    address = urlsplit(reply.url)
    name = unquote(PurePosixPath(address.path).name) or address.hostname or ""
    suffix = mimetypes.guess_extension(reply.content_type) or ""
    if formats.READERS.get(suffix) == "html":
        title = TITLE.search(reply.body[:100_000].decode(reply.charset or "utf-8", "replace"))
        name = (title and " ".join(html.unescape(title[1]).split())[:120]) or name
    elif PurePosixPath(name).suffix.lower() in formats.READERS:
        suffix = ""
    return re.sub(r"[/\\]", "-", name).removesuffix(suffix) + suffix
