"""Files in an S3 server that knows none of Amazon's newer checksums."""

import base64
import hashlib
import random
import ssl
import subprocess
from urllib.parse import parse_qs, urlsplit

import pytest
from boto3.exceptions import Boto3Error
from botocore.exceptions import ClientError
from django.core.files.base import ContentFile
from storages.backends.s3 import S3Storage

from builder.lib import storage
from gptsmith import environment
from tests.support.product import needs
from tests.support.servers import Api, ApiHandler, Reply


def refusal(code):
    return Reply(f"<Error><Code>{code}</Code></Error>".encode(), 400)


class Http11Handler(ApiHandler):
    """Answers the `Expect: 100-continue` that boto3 sends before a body."""

    protocol_version = "HTTP/1.1"

    def send_reply(self, reply):
        # Closing with a body unread would reset the connection before the reply is read.
        if self.headers["Transfer-Encoding"] == "chunked":
            while size := int(self.rfile.readline(), 16):
                self.rfile.read(size + 2)
            self.rfile.readline()
        headers = {"Content-Length": len(reply.body), "Connection": "close"} | reply.headers
        super().send_reply(Reply(reply.body, reply.status, headers))


class PlainS3(Api):
    """A bucket with Object Lock, on a server that takes only Content-MD5 as a checksum."""

    def __init__(self):
        self.tls = None
        self.objects = {}
        self.parts = {}
        super().__init__()
        self.RequestHandlerClass = Http11Handler

    def get_request(self):
        connection, address = super().get_request()
        if self.tls:
            connection = self.tls.wrap_socket(connection, server_side=True)
        return connection, address

    def answer(self, request):
        if "aws-chunked" in request.headers.get("content-encoding", ""):
            return refusal("NotImplemented")
        if any(name.startswith("x-amz-") and "checksum" in name for name in request.headers):
            return refusal("InvalidArgument")
        url = urlsplit(request.path)
        query = parse_qs(url.query, keep_blank_values=True)
        if request.method == "PUT":
            return self.put(request, url.path, query)
        if "uploads" in query:
            return Reply(b"<Result><UploadId>1</UploadId></Result>")
        if "uploadId" in query:
            self.objects[url.path] = b"".join(part for _, part in sorted(self.parts.items()))
            return Reply(b"<Result><ETag>whole</ETag></Result>")
        return self.get(request, self.objects[url.path])

    def put(self, request, path, query):
        md5 = base64.b64encode(hashlib.md5(request.body).digest()).decode()
        if request.headers.get("content-md5") != md5:
            return refusal("InvalidRequest")
        if "partNumber" in query:
            self.parts[int(query["partNumber"][0])] = request.body
        else:
            self.objects[path] = request.body
        return Reply(headers={"ETag": md5})

    def get(self, request, data):
        if request.method == "HEAD":
            return Reply(headers={"Content-Length": len(data)})
        if "range" not in request.headers or not data:
            return Reply(data)
        first, last = request.headers["range"].removeprefix("bytes=").split("-")
        piece = data[int(first) : int(last or len(data)) + 1]
        span = f"bytes {first}-{int(first) + len(piece) - 1}/{len(data)}"
        return Reply(piece, 206, {"Content-Range": span})


@pytest.fixture(scope="module")
def certificate(processes, tmp_path_factory):
    needs("openssl")
    folder = tmp_path_factory.mktemp("s3")
    signing = (
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout s3.key -out s3.crt "
        "-subj /CN=s3 -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run(signing.split(), cwd=folder, check=True, capture_output=True)
    return folder / "s3.crt"


# boto3 sends `aws-chunked` only over TLS. Without it, the checksum is a header.
@pytest.fixture(params=["http", "https"])
def bucket(request, certificate, monkeypatch, settings):
    with PlainS3() as server:
        if request.param == "https":
            server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            server.tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.url.replace("http", request.param))
        monkeypatch.setenv("AWS_CA_BUNDLE", str(certificate))
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", "test")
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "test secret")
        monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
        monkeypatch.setenv("GPTSMITH_S3_BUCKET", "files/ours")
        settings.STORAGES = settings.STORAGES | {"default": environment.storage()}
        yield server


@pytest.mark.parametrize("size", [0, 1000, 9 * 2**20], ids=["empty", "whole", "in parts"])
def test_a_file_is_stored_and_read_back(bucket, size):
    data = random.Random(0).randbytes(size)
    name = storage.save("lamp.bin", ContentFile(data))
    assert bucket.objects == {"/files/ours/lamp.bin": data}
    with storage.local_path(name) as copy:
        assert copy.read_bytes() == data


def test_the_server_refuses_what_boto3_sends_by_default(bucket):
    with pytest.raises((Boto3Error, ClientError), match=r"NotImplemented|InvalidArgument"):
        S3Storage(bucket_name="files").save("lamp.bin", ContentFile(b"Brass"))
