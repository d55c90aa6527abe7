from functools import cached_property

from builder.providers.models import Model
from builder.providers.turns import Call, ChatMessage, Turn
from runs.engine import asking, calling, prompt
from runs.engine.journal import Journal
from runs.engine.models import Step
from runs.tools.toolbox import toolbox


class RunContext:
    """`runs.architectures.context.Context`, on a journal."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._run = journal.lease.run
        self._tools = toolbox(self._run.spec, self._run.owner_id)

    @cached_property
    def _history(self) -> list[list[ChatMessage]]:
        return prompt.history(self._run)

    def model(self, place: str, scratchpad: list[ChatMessage], *, tools: bool) -> Turn:
        step = self._journal.step(place, kind=Step.Kind.MODEL, name=self._run.spec.model)
        if step.status == Step.Status.DONE:
            return step.turn
        model = Model.objects.resolve(self._run.spec.model)
        offers = [tool.offer for tool in self._tools.values()] if tools else []
        *earlier, current = self._history
        first = prompt.system(self._run, must_answer=bool(self._tools) and not tools)
        messages = prompt.fit(first, [*earlier, current + scratchpad], offers, model.context_size)
        return asking.ask(self._journal, step, model, messages, offers)

    def tools(self, place: str, calls: list[Call]) -> list[ChatMessage]:
        results = calling.call_all(self._journal, place, calls, self._tools)
        return [call.result(told) for call, told in zip(calls, results, strict=True)]
