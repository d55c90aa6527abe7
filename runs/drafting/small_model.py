"""The requests to a small model, which writes only a few short lines.

Its instructions would be long and worse than the person's own words, and it takes every tool that
it is offered. So the instructions are the person's, and the tools follow from their words.
"""

import re
from operator import itemgetter

from django.utils.translation import gettext as _

from builder.gpts.spec import MAX_STARTERS
from builder.knowledge.excerpts import QUESTION_WORDS, excerpts
from builder.knowledge.search import search
from builder.knowledge.search_terms import is_unspaced, terms
from runs.architectures.values import object_schema
from runs.drafting.request import (
    DraftRequest,
    JsonObject,
    distinct,
    line,
    prose,
    text_schema,
)
from runs.tools.builtin.file_search import EXCERPT_TOKENS

NAME_LENGTH = 40
DESCRIPTION_LENGTH = 130
QUESTION_LENGTH = 130
QUESTIONS = ("question_1", "question_2", "question_3", "question_4")
STARTER_COUNT = 3
# The share of a question's subject words that one excerpt must have, for the files to answer it.
MIN_SHARE = 0.5
SETTING_CUES = {
    "name": re.compile(r"(?i)name\b|\bcall(?:ed)?\b|名|叫"),
    "description": re.compile("(?i)descri|描述|简介"),
    "starter": re.compile("(?i)starter|开场"),
}
REMOVAL = re.compile(r"(?i)\b(?:remove|delete|drop|take out|replace)\b|删|去掉|换")
# By switch, the words that ask for it.
CUES = {
    "code_interpreter": r"\b(?:calculat(?:e|es|ing)|comput(?:e|es)|(?:run|execute)s? (?:\w+ )?code"
    r"|(?:draw|make|plot|create)s? (?:\w+ )?(?:charts?|graphs?)|code interpreter"
    r"|analy[sz]es? (?:\w+ ){0,2}(?:data|spreadsheets?|csv))\b"
    r"|计算(?!机)|图表|数据分析|分析.{0,6}数据",
    "web_search": r"\b(?:search(?:es)? (?:the )?(?:web|internet|online)|web search|latest news"
    r"|looks? (?:\w+ )?up online)\b|联网|上网|网上搜|搜索网|最新新闻",
    "browse": r"\b(?:read|open|summari[sz]e)s? (?:\w+ )?(?:web ?pages?|links?|urls?)\b"
    r"|(?:阅读|读取|打开|总结).{0,4}(?:网页|链接)",
    "image": r"\b(?:draw|generate|create|make)s? (?:\w+ ){0,2}"
    r"(?:images?|pictures?|illustrations?|logos?)\b|(?:生成|画).{0,4}(?:图片|插画|图像)",
    "memory": r"\bremembers? (?!to\b|that\b)|记住",
}
CLAUSE_END = re.compile(r"[.,;!?。，；！？\n]|\bbut\b")
NEGATION = re.compile(r"(?i)\b(?:no|not|never|without|off|stop)\b|n['’]t\b|[不别无勿]|禁止|关闭")
# A question about a thing is no wish that the GPT should do it.
TOPIC = re.compile(r"(?i)\b(?:how|about)\b|如何|怎么|怎样|关于")


class FirstLines(DraftRequest):
    """Asks for a name, a description, and a question on each of a few facts from the files."""

    def task(self) -> list[str]:
        questions = "four short questions that its users might ask"
        if self.files:
            questions = "for each fact a short question that the fact answers"
        return [
            f"My chatbot's job: {self.sentence}\n\n",
            self.files,
            '\n\nReply in JSON with a two-word "name" for the chatbot, a "description" of at most '
            f'ten words, and {questions}: "question_1" to "question_4".',
        ]

    def schema(self) -> JsonObject:
        properties = {
            "name": text_schema(NAME_LENGTH),
            "description": text_schema(DESCRIPTION_LENGTH),
        }
        return object_schema(properties | dict.fromkeys(QUESTIONS, text_schema(QUESTION_LENGTH)))

    def changes(self, reply: JsonObject) -> JsonObject:
        lines = [line(reply.get(key), QUESTION_LENGTH) for key in QUESTIONS]
        questions = distinct(map(self._own_language, lines))
        # One that reached its length limit has no mark, and its end spills into the next.
        questions = [each for each in questions if each[-1] in "?？" and not each[0].islower()]
        checks = []
        if self.files:
            file_names = self._answerable(questions)
            questions = list(file_names)
            checks = [{"ask": each, "cites": [file_names[each]]} for each in questions]
        tools = [each for each in asked_for(self.sentence) if each in self.reading.available_tools]
        changes = {
            "name": self._own_language(line(reply.get("name"), NAME_LENGTH)),
            "description": self._own_language(prose(reply.get("description"), DESCRIPTION_LENGTH)),
            "instructions": self._instructions(),
            "starters": questions[:STARTER_COUNT],
            "checks": checks[:STARTER_COUNT],
            "tools": tools,
        }
        if tools:
            changes["architecture"] = "agent"
        return {field: value for field, value in changes.items() if value}

    def remark(self, reply: JsonObject) -> str:
        description = line(reply.get("description"), DESCRIPTION_LENGTH)
        if self._own_language(description) == description:
            return ""
        return _(
            "This model did not write in your language, so I left out what it wrote. "
            "A larger model will do better."
        )

    def _own_language(self, text: str) -> str:
        """The text, unless it is in Latin letters and the person wrote Chinese or the like."""
        if is_unspaced(self.sentence) and not is_unspaced(text):
            return ""
        return text

    def _instructions(self) -> str:
        lines = [_("Your job: %(sentence)s") % {"sentence": self.sentence}]
        if self.files:
            lines.append(_("Answer briefly, with the facts and figures in your files."))
        return "\n".join(lines)

    def _answerable(self, questions: list[str]) -> dict[str, str]:
        """The questions that the files answer, the surest first, each with its file's name."""
        found = []
        for question in questions:
            words = set(terms(question)) - QUESTION_WORDS
            hits = search(self.reading.document_ids, question, limit=len(EXCERPT_TOKENS))
            texts = excerpts([hit.passage.text for hit in hits], question, EXCERPT_TOKENS)
            for hit, text in zip(hits, texts, strict=True):
                shared = words.intersection(terms(f"{hit.passage.heading}.\n{text}"))
                if shared and len(shared) >= MIN_SHARE * len(words):
                    found.append((len(shared) / len(words), question, hit.document.name))
        file_names: dict[str, str] = {}
        for _share, question, name in sorted(found, key=itemgetter(0), reverse=True):
            file_names.setdefault(question, name)
        return file_names


class OneChange(DraftRequest):
    """Asks which one field a message changes. A rule goes into the instructions word for word."""

    def task(self) -> list[str]:
        return [
            'Which setting of the chatbot does this message change: its "name", its "description", '
            'a "starter" question to add, or its "behaviour"? Reply in JSON with the "setting" and '
            'its new "value".\n\nMessage: ',
            self.message,
        ]

    def schema(self) -> JsonObject:
        setting = {"type": "string", "enum": ["name", "description", "starter", "behaviour"]}
        return object_schema({"setting": setting, "value": text_schema(DESCRIPTION_LENGTH)})

    def changes(self, reply: JsonObject) -> JsonObject:
        setting = reply.get("setting")
        value = line(reply.get("value"), DESCRIPTION_LENGTH)
        cue = SETTING_CUES.get(str(setting))
        # The model takes many a rule for a name or a description, unless it is held to these words.
        if not (cue and cue.search(self.message)):
            is_question = self.message.endswith(("?", "？"))
            return {} if is_question else {"add_instructions": self.message}
        # A value that the person did not give is the model's invention.
        if not value or value.casefold().rstrip(".?") not in self.message.casefold():
            return {}
        if setting != "starter":
            return {str(setting): value}
        if REMOVAL.search(self.message) or len(self.reading.starters) >= MAX_STARTERS:
            return {}
        return {"starters": [*self.reading.starters, value]}

    def remark(self, reply: JsonObject) -> str:
        return _("This model can make only one change at a time. The form can make any.")


def asked_for(sentence: str) -> list[str]:
    """The switches that a sentence asks for in so many words."""
    names = []
    for name, cue in CUES.items():
        for match in re.finditer(cue, sentence, re.IGNORECASE):
            before = CLAUSE_END.split(sentence[: match.start()])[-1]
            if not (NEGATION.search(before) or TOPIC.search(before)):
                names.append(name)
                break
    return names
