"""What a query's way of asking tells: which words are not its subject, and where to look."""

import re

from builder.knowledge import questions

# A comma or a full stop inside a number, or inside an example's brackets, ends no clause.
CLAUSE = re.compile(
    r"(?:\[[^][]*\]|e\.g\.|[.,](?=\w)|[^.,?!;()\n。，？！；（）])++\W*?(?=[\w\[]|$)"
)
EXAMPLE = re.compile(r"(?i)\b(?:for example|example:|e\.g\.|like|such as).*|例如.*|\[.*\]|\d+")
# A clause says how to answer if it has one of the first words, and otherwise only the second.
FORM_WORDS = frozenset(
    questions.WORD.findall(
        """alphabetical answer answers ascending briefly bullet bullets concise concisely decimal
        decimals descending explain float format formatted integer json reply respond round rounded
        sentence sentences string yyyy"""
    )
)
FORM_FILLERS = frozenset(
    questions.WORD.findall(
        """appropriate chinese date dd detail digits down english express final just keep list mm
        name nearest number numbers only order output percent percentage place places point points
        present provide represent represented result return short single sort sorted step table
        three two use value word words write"""
    )
)
CHINESE_FORM_WORDS = re.compile(
    "回答|作答|答案|小[数數]|整[数數]|四[舍捨]五入|格式|[输輸]出|降序|升序"
)
CHINESE_FORM_FILLERS = re.compile(
    "[中英]文|表格|列表|[简簡][要短单單洁潔]|[详詳][细細]|保留|精[确確]到|[结結]果|排[列序]"
    "|形式|句[话話]|字|分[点點]|以[内內]|不超[过過]|[用以按为為只出位点點后後并並取一二两兩三四五十百]"
)
QUOTATION = re.compile(r'["“「《]([^"“”「」《》\n]{4,300})["”」》]')
MAX_QUOTATIONS = 4
ABOUT_THE_FILE = re.compile(
    r"(?i)\b(?:this|(?:of|is|was|did|does) the) (?:agreement|article|book|brochure|case|contract"
    r"|document|guide|letter|manual|paper|report|study|survey|thesis)\b|\bauthors?\b"
    r"|\bwho (?:wrote|published|issued|prepared)\b|作者|本(?:文|案|[报報]告)"
    r"|(?:[这這][份篇个個本]|[该該])(?:[报報]告|[论論]文|文章|文[件档檔]|合同|[协協][议議]|案件|[书書])"
)


def without_answer_form(query: str) -> str:
    """A query without clauses such as "Round to two decimal places", if it has others."""
    clauses = CLAUSE.findall(query)
    kept = []
    is_dropped = False
    for clause in clauses:
        is_example = not questions.subject(EXAMPLE.sub(" ", clause))
        is_dropped = _is_answer_form(clause) or (is_dropped and is_example)
        if not is_dropped:
            kept.append(clause)
    rest = "".join(kept).strip()
    if len(kept) == len(clauses) or not _is_sentence(rest):
        return query
    return rest


def quotations_in(query: str) -> list[str]:
    """The phrases of several words that a query has in quotation marks, as `letters` of them."""
    phrases = QUOTATION.findall(query)[:MAX_QUOTATIONS]
    return [letters(phrase) for phrase in phrases if questions.subject_size(phrase) > 1]


def letters(text: str) -> str:
    """A text without the case, spaces and punctuation in which a quotation may differ from it."""
    return re.sub(r"\W+", "", text.casefold())


def is_about_the_file(query: str) -> bool:
    """Whether a query asks about a file itself, as "Who issued this report?" does."""
    return bool(ABOUT_THE_FILE.search(query))


def _is_sentence(text: str) -> bool:
    """Whether a text has a subject and function words. In keywords, "date format" is a subject."""
    subject = "".join(questions.subject(text))
    return 0 < len(subject) < len(letters(text))


def _is_answer_form(clause: str) -> bool:
    if clause.rstrip().endswith(("?", "？")):
        return False
    clause = EXAMPLE.sub(" ", clause)
    rest, count = CHINESE_FORM_WORDS.subn(" ", clause)
    words = set(questions.subject(CHINESE_FORM_FILLERS.sub(" ", rest)))
    return bool(count or words & FORM_WORDS) and words <= FORM_WORDS | FORM_FILLERS
