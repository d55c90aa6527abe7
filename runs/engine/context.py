from functools import cached_property

from builder.providers.models import Model
from builder.providers.turns import Call, ChatMessage, Offer, Turn, unseen
from runs.architectures.context import Observation
from runs.engine import asking, calling, prompt, summaries
from runs.engine.journal import Journal
from runs.engine.models import Step
from runs.engine.past import Past
from runs.tools.tool import Setting
from runs.tools.toolbox import Toolbox


class RunContext:
    """`runs.architectures.context.Context`, on a journal."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._run = run = journal.lease.run
        self._past = Past(journal)
        person = run.conversation.person
        self._toolbox = Toolbox(Setting(run.spec, run.owner_id, run.gpt_id, person, self._past))

    def model(self, place: str, scratchpad: list[ChatMessage], *, tools: bool) -> Turn:
        if (done := self._journal.steps.get(place)) and done.status == Step.Status.DONE:
            return done.turn
        model = Model.objects.resolve(self._run.spec.model)
        found = self._past.gathered("tools")
        offers = self._toolbox.offers(found, model.context_size) if tools else []
        must_answer = bool(self._toolbox.tools) and not tools
        first = prompt.system(self._run, self._toolbox.notes, must_answer)
        messages = self._within_context(model, first, scratchpad, offers)
        step = self._journal.step(place, kind=Step.Kind.MODEL, name=self._run.spec.model)
        blind = not model.sees and "pictures" in self._history[-1].messages[0]
        return asking.ask(self._journal, step, model, messages, offers, blind)

    def tools(self, place: str, calls: list[Call]) -> list[Observation]:
        steps = calling.call_all(self._journal, place, calls, self._toolbox)
        return [
            Observation(call, step.told or prompt.GONE, step.status == Step.Status.FAILED)
            for call, step in zip(calls, steps, strict=True)
        ]

    def _within_context(
        self, model: Model, first: ChatMessage, scratchpad: list[ChatMessage], offers: list[Offer]
    ) -> list[ChatMessage]:
        while True:
            summary, (*earlier, current) = summaries.latest(self._past.steps(), self._history)
            start = [first, *summaries.as_messages(summary, model)]
            history = [*earlier, prompt.Exchange(current.id, current.messages + scratchpad)]
            if not model.sees:
                history = [prompt.Exchange(e.id, list(map(unseen, e.messages))) for e in history]
            messages, dropped = prompt.fit(start, history, offers, model.context_size)
            if not (dropped and summaries.extend(self._journal, model, summary, earlier, dropped)):
                return messages

    def close(self) -> None:
        self._toolbox.close()

    @cached_property
    def _history(self) -> list[prompt.Exchange]:
        return prompt.exchanges(self._past.branch, self._run.spec.model)
