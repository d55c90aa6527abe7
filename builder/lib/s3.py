"""Storage in S3, by requests that other makers' servers take too."""

import base64
import hashlib
from typing import Any

from botocore.config import Config
from storages.backends.s3 import S3Storage

# By default boto3 asks for Amazon's newer checksums, and over TLS sends a body as `aws-chunked`
# with one after it. Many servers refuse both.
NO_NEW_CHECKSUMS = Config(
    request_checksum_calculation="when_required", response_checksum_validation="when_required"
)


class CompatibleS3Storage(S3Storage):  # type: ignore[misc]
    """Sends each upload as plain bytes, with a Content-MD5 header.

    By that the server notices damage, and a bucket with Object Lock takes no upload without it.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.client_config: Config = self.client_config.merge(NO_NEW_CHECKSUMS)

    def _create_session(self) -> Any:
        session = super()._create_session()
        for operation in ("PutObject", "UploadPart"):
            session.events.register(f"before-call.s3.{operation}", _add_md5)
        return session


def _add_md5(params: dict[str, Any], context: dict[str, Any], **event: Any) -> None:
    # Amazon's directory buckets take no MD5.
    if context.get("endpoint_properties", {}).get("backend") == "S3Express":
        return
    body = params["body"]
    start = body.tell()
    digest = hashlib.md5(usedforsecurity=False)
    while block := body.read(2**20):
        digest.update(block)
    body.seek(start)
    params["headers"]["Content-MD5"] = base64.b64encode(digest.digest()).decode()
