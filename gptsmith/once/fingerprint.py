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
    id: str
    key: bytes

    @classmethod
    def of(cls, request: HttpRequest) -> Self:
        """The same token with other contents is a form that was corrected, or is used again."""
        sender = request.user.pk or request.COOKIES.get(visitors.COOKIE)
        fields = sorted(
            field for field in request.POST.lists() if field[0] != "csrfmiddlewaretoken"
        )
        files = [(file.name, file.size) for _, given in request.FILES.lists() for file in given]
        sent = json.dumps([sender, request.get_full_path(), fields, files])
        both = salted_hmac("once", sent, algorithm="sha512").digest()
        return cls(both[:16].hex(), both[32:])

    def seal(self, reply: HttpResponse) -> bytes:
        cookies = [cookie.OutputString() for cookie in reply.cookies.values()]
        head = json.dumps([reply.status_code, dict(reply.headers), cookies]).encode()
        packed, nonce = zlib.compress(head + b"\n" + reply.content, 1), os.urandom(NONCE_BYTES)
        return nonce + AESGCM(self.key).encrypt(nonce, packed, None)

    def unseal(self, sealed: bytes) -> HttpResponse:
        packed = AESGCM(self.key).decrypt(sealed[:NONCE_BYTES], sealed[NONCE_BYTES:], None)
        head, _, content = zlib.decompress(packed).partition(b"\n")
        status, headers, cookies = json.loads(head)
        reply = HttpResponse(content, status=status, headers=headers)
        for cookie in cookies:
            reply.cookies.load(cookie)
        return reply
