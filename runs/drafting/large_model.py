"""The requests to a model that can be trusted to write a whole draft, and to revise it."""

import json

from builder.flows.nodes import ARCHITECTURE_KINDS
from builder.gpts import spec as limits
from builder.gpts.tool_catalog import SWITCHES
from runs.architectures.values import object_schema
from runs.drafting.request import (
    DraftRequest,
    JsonObject,
    distinct,
    items,
    line,
    prose,
    text_schema,
)

NAME_LENGTH = 50
DESCRIPTION_LENGTH = 200
INSTRUCTIONS_LENGTH = 2500
QUESTION_LENGTH = 200
JUDGE_LENGTH = 400
REPLY_LENGTH = 800
STARTER_COUNT = 4
CHECK_COUNT = 3
RULES = """\
Write every field in the person's language.
- instructions speak to the GPT. Keep every wish of the person's. Copy no facts from the files, \
which the GPT can search and which may change.
- starters and checks are questions that its users would ask. If there are files, each must be \
answered by the facts shown.
- A check's judge says what any right answer does, so never guess a fact for one.
- tools: only those that the person's words call for, which is usually none. Searching the files \
needs no tool.
- reply is your own message to the person, of two sentences: what you did, and the one thing \
that is most missing. They add files and actions, and press Publish. You cannot."""


class FirstDraft(DraftRequest):
    """Asks for every field."""

    def task(self) -> list[str]:
        purpose = "\n".join(dict.fromkeys([self.sentence, self.message]))
        return [
            "What the GPT should do:\n",
            purpose,
            "\n\n",
            self.files or "It has no files.",
            "\n\nWrite its first draft. ",
            self._rules(),
        ]

    def schema(self) -> JsonObject:
        return object_schema(self._properties())

    def changes(self, reply: JsonObject) -> JsonObject:
        starters = [line(each, QUESTION_LENGTH) for each in items(reply.get("starters"))]
        changes = {
            "name": line(reply.get("name"), NAME_LENGTH),
            "description": prose(reply.get("description"), DESCRIPTION_LENGTH),
            "instructions": prose(reply.get("instructions"), INSTRUCTIONS_LENGTH),
            "starters": distinct(starters)[:STARTER_COUNT],
            "checks": _checks(reply)[:CHECK_COUNT],
            "tools": self._tools(reply),
        }
        # A long message is the person's own instructions, and a shorter version would lose some.
        if len(self.sentence) > INSTRUCTIONS_LENGTH // 2 or not changes["instructions"]:
            changes["instructions"] = self.sentence
        return {name: value for name, value in changes.items() if value}

    def _properties(self) -> JsonObject:
        question = text_schema(QUESTION_LENGTH)
        check = object_schema({"ask": question, "judge": text_schema(JUDGE_LENGTH)})
        tool = {"type": "string", "enum": self.reading.available_tools}
        return {
            "name": text_schema(NAME_LENGTH),
            "description": text_schema(DESCRIPTION_LENGTH),
            "instructions": text_schema(INSTRUCTIONS_LENGTH),
            "starters": {"type": "array", "items": question, "maxItems": STARTER_COUNT},
            "checks": {"type": "array", "items": check, "maxItems": CHECK_COUNT},
            "tools": {"type": "array", "items": tool, "maxItems": len(SWITCHES)},
            "reply": text_schema(REPLY_LENGTH),
        }

    def _rules(self) -> str:
        tools = [f"{name}: {SWITCHES[name].description}" for name in self.reading.available_tools]
        # The schema is in the prompt too, for servers that cannot enforce one.
        schema = json.dumps(self.schema(), ensure_ascii=False)
        return "\n".join([RULES, "The tools:", *tools, f"Reply only in JSON: {schema}"])

    def _tools(self, reply: JsonObject) -> list[str]:
        return [name for name in self.reading.available_tools if name in items(reply.get("tools"))]


class Revision(FirstDraft):
    """Asks for only the fields that change."""

    def task(self) -> list[str]:
        return [
            "The draft now: ",
            self.reading.text,
            "\n\n",
            self.files or "It has no files.",
            "\n\nThe person says:\n",
            self.message,
            "\n\nGive only the fields that this changes, and your reply. Each replaces the old "
            "value, but checks and add_instructions are added to what is there. Leave the "
            "architecture unless you are asked, or tools need it to be agent. ",
            self._rules(),
        ]

    def schema(self) -> JsonObject:
        properties: JsonObject = self._properties() | {
            "instructions": {"type": "string"},
            "architecture": {"type": "string", "enum": list(ARCHITECTURE_KINDS)},
        }
        properties["starters"]["maxItems"] = limits.MAX_STARTERS
        del properties["checks"]["maxItems"]
        if not self.reading.shows_all_instructions:
            del properties["instructions"]
        properties = {"add_instructions": text_schema(INSTRUCTIONS_LENGTH), **properties}
        return object_schema(properties, required=["reply"])

    def changes(self, reply: JsonObject) -> JsonObject:
        starters = [line(each, limits.MAX_STARTER_LENGTH) for each in items(reply.get("starters"))]
        changes: JsonObject = {
            "name": line(reply.get("name"), NAME_LENGTH),
            "description": line(reply.get("description"), limits.MAX_DESCRIPTION_LENGTH),
            "add_instructions": prose(reply.get("add_instructions"), INSTRUCTIONS_LENGTH),
            "starters": list(dict.fromkeys(filter(None, starters)))[: limits.MAX_STARTERS],
            "checks": _checks(reply),
        }
        if self.reading.shows_all_instructions and isinstance(reply.get("instructions"), str):
            changes["instructions"] = reply["instructions"].strip()
        if reply.get("architecture") in ARCHITECTURE_KINDS:
            changes["architecture"] = reply["architecture"]
        changes = {name: value for name, value in changes.items() if value}
        if isinstance(reply.get("tools"), list):
            changes["tools"] = self._tools(reply)
        return changes


def _checks(reply: JsonObject) -> list[JsonObject]:
    judges = {
        line(check.get("ask"), QUESTION_LENGTH): line(check.get("judge"), JUDGE_LENGTH)
        for check in items(reply.get("checks"))
        if isinstance(check, dict)
    }
    return [{"ask": ask, "judge": judge} for ask, judge in judges.items() if ask and judge]
