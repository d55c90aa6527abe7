"""GPTs and chats inside the test's own process. Here `work()` stands in for the worker."""

import re

from django.core.files.base import ContentFile
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from builder.gpts.models import GPT
from builder.gpts.spec import Spec
from builder.knowledge import ingest
from builder.knowledge.models import Document
from runs.engine.executor import execute
from runs.engine.models import Run, Step


def document(owner, name, data):
    data = data.encode() if isinstance(data, str) else data
    added = Document.objects.add(owner, name, ContentFile(data))
    ingest.finish(Document.objects.filter(pk=added.pk))
    return Document.objects.get(pk=added.pk)


def function(api, name="order", method="GET", path="/orders/{id}", **fields):
    return {"name": name, "method": method, "url": api.url + path, **fields}


def publish(owner, **fields):
    gpt = GPT.objects.create(owner=owner, draft=Spec(**{"name": "Shop"} | fields).model_dump())
    gpt.publish()
    return gpt


def work():
    for run in Run.objects.filter(status=Run.Status.QUEUED):
        execute(run.pk)


class Chat:
    def __init__(self, client, path):
        self.client, self.path, self.conversation = client, path, ""

    @classmethod
    def own(cls, client, gpt):
        return cls(client, f"/g/{gpt.pk}")

    @classmethod
    def visit(cls, link, address="127.0.0.1"):
        client = Client(REMOTE_ADDR=address)
        client.get(link.path)
        return cls(client, link.path)

    def post(self, text="Hello", files=None):
        attached = [SimpleUploadedFile(name, data) for name, data in (files or {}).items()]
        form = {"text": text, "conversation": self.conversation, "files": attached}
        response = self.client.post(self.path, form)
        if response.status_code == 200:
            self.run_id = re.search(r"run_\w+", response.text)[0]
            self.conversation = self.run.conversation_id
        return response

    def ask(self, text="Hello", files=None):
        assert self.post(text, files).status_code == 200
        work()
        return self.run

    @property
    def run(self):
        return Run.objects.get(pk=self.run_id)

    @property
    def page(self):
        return self.client.get(f"/c/{self.conversation}").text

    def cards(self):
        """The address that each waiting card posts to."""
        return re.findall(r'hx-post="(/runs/\w+/steps/[^"]+)"', self.page)

    def answer(self, choice, card=None):
        response = self.client.post(card or self.cards()[0], {"answer": choice})
        work()
        return response


def statuses(run, kind=Step.Kind.TOOL):
    return [step.status for step in run.steps.filter(kind=kind)]


def told(model):
    """The results of tools in the last request to the model."""
    return [m["content"] for m in model.asked[-1]["messages"] if m["role"] == "tool"]


def offered(model):
    return [tool["function"]["name"] for tool in model.asked[-1].get("tools", [])]
