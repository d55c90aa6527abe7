"""A collection's page, used through the test client."""

import io
import json
import re
import zipfile
from html import unescape

from asgiref.sync import async_to_sync
from django.core.files.uploadedfile import SimpleUploadedFile

from builder.knowledge import ingest


def zipped(files, method=zipfile.ZIP_DEFLATED):
    """An archive. A name that is given as bytes is written as they are, with no flag for UTF-8."""
    buffer = io.BytesIO()
    raw_names = {}
    with zipfile.ZipFile(buffer, "w", method) as archive:
        for name, data in files.items():
            if isinstance(name, bytes):
                stand_in = f"@{len(raw_names)}".ljust(len(name), "@")
                raw_names[stand_in.encode()] = name
                name = stand_in
            archive.writestr(name, data)
    packed = buffer.getvalue()
    for stand_in, name in raw_names.items():
        packed = packed.replace(stand_in, name)
    return packed


def uploaded(name, data):
    return SimpleUploadedFile(name, data.encode() if isinstance(data, str) else data)


def lines_of(reply):
    async def joined():
        return b"".join([chunk async for chunk in reply.streaming_content])

    body = async_to_sync(joined)() if reply.streaming else reply.content
    return [json.loads(line) for line in body.splitlines()]


def outcomes_of(reply):
    """What came of each path: its outcome, or why it failed."""
    arrivals = [arrival for line in lines_of(reply) for arrival in line["arrivals"]]
    return {each["path"]: each["reason"] or each["outcome"] for each in arrivals}


class CollectionPage:
    def __init__(self, client, collection):
        self.client = client
        self.collection = collection
        self.path = f"/collections/{collection.pk}"

    def send(self, files):
        sent = [uploaded("file", data) for data in files.values()]
        return self.client.post(f"{self.path}/files/upload", {"path": list(files), "file": sent})

    def upload(self, files):
        return outcomes_of(self.send(files))

    def add(self, files):
        """Uploads files, and reads them."""
        outcomes = self.upload(files)
        self.read()
        return outcomes

    def read(self):
        ingest.finish(self.collection.documents.all())

    def replace(self, path, name, data):
        address = f"{self.path}/files/{self.rows()[path]}/replace"
        return outcomes_of(self.client.post(address, {"file": uploaded(name, data)}))

    def listing(self, **wanted):
        return self.client.get(f"{self.path}/files", wanted).text

    def rows(self, **wanted):
        """The id of each row that an editor sees, by its name."""
        found = re.findall(
            r'id="row-(\d+)".*?aria-label="Select (.*?)"', self.listing(**wanted), re.S
        )
        return {unescape(name): pk for pk, name in found}

    def act(self, action, *paths, **fields):
        rows = self.rows()
        ticked = " ".join(rows[path] for path in paths)
        return self.client.post(f"{self.path}/files/{action}", {"rows": ticked, **fields})

    def search(self, query):
        return self.client.get(f"{self.path}/search", {"query": query}).text
