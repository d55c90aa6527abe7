from collections.abc import Sequence
from datetime import datetime
from itertools import count
from pathlib import PurePosixPath

from django.db.models import Q

from runs.engine import attachments, queries
from runs.engine.journal import Journal
from runs.engine.models import Attachment, Conversation, Message, Step
from runs.tools.base import StoredFile
from runs.tools.builtin import web


class RunHistory:
    """`runs.tools.base.ConversationHistory`: the branch that a run answers, and the run so far."""

    def __init__(self, journal: Journal) -> None:
        self._journal, self._run = journal, journal.lease.run
        self.branch = queries.load_branch(self._run.conversation, self._run.answer.parent_id)
        self.is_building = self._run.conversation.kind == Conversation.Kind.CREATE
        self._questions = [m for m in self.branch if m.role == Message.Role.USER]

    def steps(self) -> list[Step]:
        answers = [message for message in self.branch if message.has_run]
        return [*(s for m in answers for s in m.run.steps.all()), *self._journal.steps.values()]

    def gathered(self, field: str) -> list[str]:
        """From a list in the results of tools, the newest first."""
        tools = [step for step in reversed(self.steps()) if step.kind == Step.Kind.TOOL]
        return [item for step in tools for item in (step.output or {}).get(field, [])]

    def addresses(self) -> list[str]:
        written = (url for message in self._questions for url in web.addresses_in(message.text))
        return [*self.gathered("links"), *written]

    def documents(self) -> list[str]:
        return [f.document_id for m in self._questions for f in m.files.all() if f.document_id]

    def files(self, given: Sequence[StoredFile] = ()) -> list[StoredFile]:
        answers = [self._run.answer_id, *(message.pk for message in self.branch)]
        ours = Attachment.objects.filter(conversation=self._run.conversation_id)
        shown = ours.filter(Q(message__in=answers) | Q(step__run__answer__in=answers))
        removals = [s for s in self.steps() if s.ended_at and (s.output or {}).get("removed")]
        events: list[Attachment | Step] = [*shown, *removals]
        folder: dict[str, StoredFile] = {}
        for file in given:
            _add(folder, file)
        for event in sorted(events, key=_time):
            if isinstance(event, Step):
                folder = {n: file for n, file in folder.items() if n not in event.result.removed}
                continue
            if event.step_id:
                folder.pop(event.name, None)
            path = event.file.name or ""
            _add(
                folder,
                StoredFile(name=event.name, file=path, size=event.size, picture=event.picture),
            )
        return list(folder.values())

    def room(self) -> int:
        return attachments.room(self._run.conversation)

    def has_used(self, tool: str) -> bool:
        return any(
            s.name == tool and not s.target and s.attempts and s.ended_at for s in self.steps()
        )


def _time(event: Attachment | Step) -> datetime:
    time = event.ended_at if isinstance(event, Step) else event.created_at
    assert time
    return time


def _add(folder: dict[str, StoredFile], file: StoredFile) -> None:
    """The newest has the name. An older one becomes "report (1).csv"."""
    if older := folder.pop(file.name, None):
        path = PurePosixPath(file.name)
        names = (f"{path.stem[:200]} ({number}){path.suffix[:20]}" for number in count(1))
        name = next(name for name in names if name not in folder)
        folder[name] = older.model_copy(update={"name": name})
    folder[file.name] = file
