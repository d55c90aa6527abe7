"""The history of a run: the branch that it answers, and its own steps so far."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from itertools import count
from pathlib import PurePosixPath

from django.db import IntegrityError
from django.db.models import Q

from builder.knowledge.models import Document
from runs.engine import attachments, queries
from runs.engine.journal import Journal
from runs.engine.models import Attachment, Conversation, DescribedFile, Message, Source, Step
from runs.tools.base import FolderResult, ResultT, SourceData, StoredFile


class RunHistory:
    """Carries out `runs.tools.base.ConversationHistory`, and gives prompts their messages."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._run = journal.lease.run
        self.branch = queries.load_branch(self._run.conversation, self._run.answer.parent_id)
        self.is_in_create_tab = self._run.conversation.kind == Conversation.Kind.CREATE

    def steps(self) -> list[Step]:
        """The steps of the branch's runs and of this one, the oldest first."""
        steps = []
        for message in self.branch:
            if message.run_or_none:
                steps += message.run_or_none.step_list
        return [*steps, *self._journal.steps.values()]

    def questions(self) -> list[str]:
        return [message.text for message in self._messages(Message.Role.USER)]

    def system_texts(self) -> list[str]:
        return [message.text for message in self._messages(Message.Role.SYSTEM)]

    def attached_documents(self) -> list[str]:
        return [
            file.document_id
            for message in self._messages(Message.Role.USER)
            for file in message.file_list
            if file.document_id
        ]

    def files(self, starting_with: Sequence[StoredFile] = ()) -> list[StoredFile]:
        folder: dict[str, StoredFile] = {}
        for file in starting_with:
            _add(folder, file)
        changes: list[Attachment | Step] = [*self._attachments(), *self._deletions()]
        for change in sorted(changes, key=_time_of):
            if isinstance(change, Step):
                for name in FolderResult.model_validate(change.output).removed:
                    folder.pop(name, None)
                continue
            if change.step_id:
                # A tool wrote the file anew, so the old one is gone.
                folder.pop(change.name, None)
            _add(folder, change.as_stored_file())
        return list(folder.values())

    def free_bytes(self) -> int:
        return attachments.free_bytes(self._run.conversation)

    def source(self, number: int) -> SourceData | None:
        answer_ids = [self._run.answer_id, *(message.pk for message in self.branch)]
        found = Source.objects.filter(
            step__run__conversation=self._run.conversation_id,
            step__run__answer__in=answer_ids,
            number=number,
        )
        fields = found.values(*SourceData.model_fields.keys() - {"citable", "picture"}).last()
        return SourceData(**fields) if fields else None

    def has_used(self, tool: str) -> bool:
        return any(step.attempts and step.ended_at for step in self._calls_to(tool))

    def note_described(self, document_ids: Sequence[str]) -> None:
        conversation_id = self._run.conversation_id
        noted = DescribedFile.objects.filter(conversation=conversation_id).values("document")
        new = Document.objects.filter(pk__in=document_ids).exclude(pk__in=noted)
        rows = [
            DescribedFile(conversation_id=conversation_id, document_id=pk)
            for pk in new.values_list("pk", flat=True)
        ]
        # The conversation or a file may have been deleted this moment.
        with suppress(IntegrityError):
            DescribedFile.objects.bulk_create(rows, batch_size=500, ignore_conflicts=True)

    def results(self, result_class: type[ResultT], *tools: str) -> list[ResultT]:
        calls = reversed(self._calls_to(*tools))
        return [result_class.model_validate(step.output) for step in calls if step.output]

    def _messages(self, role: Message.Role) -> list[Message]:
        return [message for message in self.branch if message.role == role]

    def _calls_to(self, *tools: str) -> list[Step]:
        return [step for step in self.steps() if step.built_in_tool in tools]

    def _attachments(self) -> list[Attachment]:
        """The files that came with the branch's messages, or that its steps made."""
        message_ids = [self._run.answer_id, *(message.pk for message in self.branch)]
        on_branch = Q(message__in=message_ids) | Q(step__run__answer__in=message_ids)
        return list(Attachment.objects.filter(on_branch, conversation=self._run.conversation_id))

    def _deletions(self) -> list[Step]:
        """The steps whose `FolderResult` has deleted files."""
        ended = [step for step in self.steps() if step.ended_at and step.output]
        return [step for step in ended if (step.output or {}).get("removed")]


def _time_of(change: Attachment | Step) -> datetime:
    if isinstance(change, Attachment):
        return change.created_at
    assert change.ended_at
    return change.ended_at


def _add(folder: dict[str, StoredFile], file: StoredFile) -> None:
    """Adds a file under its name. An older file of that name becomes "report (1).csv"."""
    older = folder.pop(file.name, None)
    if older:
        path = PurePosixPath(file.name)
        names = (f"{path.stem[:200]} ({number}){path.suffix[:20]}" for number in count(1))
        free_name = next(name for name in names if name not in folder)
        folder[free_name] = older.model_copy(update={"name": free_name})
    folder[file.name] = file
