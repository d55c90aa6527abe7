"""The numbers in a text however they are written, and the facts that any rewording must keep."""

import re
from collections.abc import Iterator
from decimal import Decimal

from builder.lib.unicode_forms import normalize

MAX_KEY_FACTS = 3

NUMBER = r"[0-9]{1,3}(?:,[0-9]{3}){1,5}(?![0-9])(?:\.[0-9]+)?|[0-9]+(?:\.[0-9]+)?"
UNITS = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen"),
    "nineteen",
)
TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
VALUES = (
    {word: value for value, word in enumerate(UNITS)}
    | {word: 20 + 10 * position for position, word in enumerate(TENS)}
    | {character: value for value, character in enumerate("零一二三四五六七八九")}
    | {"两": 2}
)
# These multiply the last figure, and the large ones all that stands before them.
SMALL_SCALES = {"hundred": 100, "十": 10, "百": 100, "千": 1000}
LARGE_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "万": 10**4, "亿": 10**8}

_SCALE = "(?:hundred|thousand|million|billion)"
_BELOW_100 = f"(?:(?:{'|'.join(TENS)})(?:[- ](?:{'|'.join(UNITS[1:10])}))?|{'|'.join(UNITS)})"
FIGURE = re.compile(
    rf"(?:{NUMBER})(?: {_SCALE}\b| ?[万亿])?"
    rf"|\b(?:{_BELOW_100}|a(?= {_SCALE}))\b(?: {_SCALE}\b(?: (?:and )?{_BELOW_100}\b)?){{0,8}}"
    r"|[一二两三四五六七八九十][零一二两三四五六七八九十百千万亿]{0,20}"
)
PART = re.compile(rf"{NUMBER}|[a-z]+|\w")

# An e-mail address, or a code of capitals and digits such as SAVE20.
VERBATIM = re.compile(
    r"\b[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+|\b[A-Z]{2,}-?[0-9][A-Z0-9-]*\b", re.ASCII
)
LIST_MARK = re.compile(r"^[ \t*#>-]*\(?[0-9]{1,2}(?:\.(?![0-9])|[)、])", re.MULTILINE)
# What a rewording may drop or write otherwise: links, places in a file, dates, times and names.
INCIDENTAL = re.compile(
    r"""https?://\S+ | \[[0-9, ]+\]
    | \b(?:page|p\.|section|chapter|step|slide|row|article)s?\ ?[0-9.]+
    | 第\ ?[0-9.一二三四五六七八九十]+
    | [0-9]+(?:[:/][0-9]+)+ | [0-9]+(?:-[0-9]+){2,}
    | (?:[0-9]+\ ?(?:-|–|to)\ ?)?[0-9.]+\ ?(?:[ap]\.?m\b|o'clock|点|时)
    | [0-9]+\ ?月(?:\ ?[0-9]+\ ?[日号])?
    | [a-z]+[0-9][a-z0-9.]* | [0-9]+(?:st|nd|rd|th)\b
    """,
    re.VERBOSE,
)
SENTENCE_END = re.compile(r"(?<=[.!?])\s+|[。！？\n]")
# Chinese numerals are in many words that count nothing, so one is a fact only before a measure.
MEASURE = re.compile("天|个|小时|分钟|周|年|元|块|次|件|人|岁|公斤|公里")


def has_number(text: str, phrase: str) -> bool:
    """Whether a phrase is a number that the text has in any form: 45, forty-five or 四十五."""
    if not re.fullmatch(NUMBER, phrase):
        return False
    wanted = _value(phrase)
    return any(_value(match[0]) == wanted for match in FIGURE.finditer(_plain(text)))


def key_facts(answer: str, question: str) -> list[str]:
    """The figures, codes and addresses that an answer adds, in the first sentence with any.

    Later sentences tend to hold detail that a right answer may leave out.
    """
    for sentence in SENTENCE_END.split(_without_list_marks(answer)):
        facts = [fact for fact in VERBATIM.findall(sentence) if fact not in question]
        for number in _numbers(_plain(VERBATIM.sub(" ", sentence))):
            if not has_number(question, number):
                facts.append(number)
        if facts:
            return list(dict.fromkeys(facts))[:MAX_KEY_FACTS]
    return []


def _without_list_marks(text: str) -> str:
    return LIST_MARK.sub("", normalize("NFKC", text))


def _numbers(sentence: str) -> Iterator[str]:
    sentence = INCIDENTAL.sub(" ", sentence)
    for match in FIGURE.finditer(sentence):
        value = _value(match[0])
        if not match[0][0].isascii() and not MEASURE.match(sentence, match.end()):
            continue
        # "One" and "two" are reworded as "a", "once" or "both".
        if value not in (0, 1, 2):
            yield _in_digits(match[0], value)


def _in_digits(figure: str, value: Decimal) -> str:
    if re.fullmatch(NUMBER, figure):
        return figure
    return f"{value.normalize():f}"


def _plain(text: str) -> str:
    return normalize("NFKC", text).casefold().replace("*", "")


def _value(figure: str) -> Decimal:
    if re.fullmatch(NUMBER, figure):
        return Decimal(figure.replace(",", ""))
    total = group = last = Decimal(0)
    for part in PART.findall(figure):
        if part in SMALL_SCALES:
            group += (last or 1) * SMALL_SCALES[part]
            last = Decimal(0)
        elif part in LARGE_SCALES:
            total += (group + last or 1) * LARGE_SCALES[part]
            group = last = Decimal(0)
        elif part in VALUES:
            last += VALUES[part]
        elif part[0].isdigit():
            last += Decimal(part.replace(",", ""))
    return total + group + last
