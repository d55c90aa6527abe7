from django.db.models import Q

from runs.engine import attachments
from runs.engine.journal import Journal
from runs.engine.models import Attachment, Message, Step
from runs.tools import web
from runs.tools.tool import Stored


class Past:
    """`runs.tools.tool.Conversation`: the branch that a run answers, and the run so far."""

    def __init__(self, journal: Journal) -> None:
        self._journal, self._run = journal, journal.lease.run
        self.branch = self._run.conversation.branch(self._run.answer.parent_id)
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

    def files(self) -> list[Stored]:
        answers = [self._run.answer_id, *(message.pk for message in self.branch)]
        ours = Attachment.objects.filter(conversation=self._run.conversation_id)
        shown = ours.filter(Q(message__in=answers) | Q(step__run__answer__in=answers))
        return [Stored(**row) for row in shown.values(*Stored.model_fields)]

    def room(self) -> int:
        return attachments.room(self._run.conversation)

    def has_used(self, tool: str) -> bool:
        return any(
            s.name == tool and not s.target and s.attempts and s.ended_at for s in self.steps()
        )
