"""What makes two requests the same, and the key that their reply is sealed with.

Both come from the form's token, which is never stored. So a reply, which may hold an API key or
the text of a chat, cannot be read from the database, even with the server's own keys.
"""

import json
import os
import zlib
from dataclasses import dataclass
from typing import Self

from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import salted_hmac

from runs.chat import visitors

NONCE_BYTES = 12


@dataclass(frozen=True)
class Fingerprint:
    """The id that a submission is stored under, and the key that seals its reply."""

    id: str
    key: bytes

    @classmethod
    def of(cls, request: HttpRequest) -> Self:
        """The fingerprint of who sent a request, to where, and all that it holds.

        The same token with other contents is a form that was corrected, or is used again.
        """
        sender = request.user.pk or request.COOKIES.get(visitors.COOKIE)
        fields = sorted(
            (name, values) for name, values in request.POST.lists() if name != "csrfmiddlewaretoken"
        )
        files = [(file.name, file.size) for _, uploads in request.FILES.lists() for file in uploads]
        contents = json.dumps([sender, request.get_full_path(), fields, files])
        digest = salted_hmac("once", contents, algorithm="sha512").digest()
        return cls(id=digest[:16].hex(), key=digest[32:])

    def seal(self, reply: HttpResponse) -> bytes:
        """A reply's status, headers, cookies and body, compressed and encrypted."""
        cookies = [cookie.OutputString() for cookie in reply.cookies.values()]
        head = json.dumps([reply.status_code, dict(reply.headers), cookies]).encode()
        packed = zlib.compress(head + b"\n" + reply.content, level=1)
        nonce = os.urandom(NONCE_BYTES)
        return nonce + AESGCM(self.key).encrypt(nonce, packed, None)

    def unseal(self, sealed: bytes) -> HttpResponse:
        """The reply that `seal` was given."""
        nonce = sealed[:NONCE_BYTES]
        packed = AESGCM(self.key).decrypt(nonce, sealed[NONCE_BYTES:], None)
        head, _, content = zlib.decompress(packed).partition(b"\n")
        status, headers, cookies = json.loads(head)
        reply = HttpResponse(content, status=status, headers=headers)
        for cookie in cookies:
            reply.cookies.load(cookie)
        return reply
