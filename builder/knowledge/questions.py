"""What a message's own words say of it: its subject, and whether it leans on an earlier one."""

import re
from collections.abc import Sequence

from builder.knowledge.search_terms import UNSPACED, is_unspaced, terms

WORD = re.compile(rf"[{UNSPACED}]+|[^\W_{UNSPACED}]+")
SMALL_TALK_PHRASES = (
    r"hi|hello|hey|good (?:morning|afternoon|evening|night)|how are you|there|(?:many )?thanks|thx"
    r"|thank you|cheers|(?:very|so) much|a lot|again|for (?:your|the) help|okay|ok|great|perfect"
    r"|got it|bye|goodbye|see you|that(?: is|['’]s) all|for (?:today|now)"
)
CHINESE_SMALL_TALK = (
    "(?:[你您]好|大家好|早上好|下午好|晚上好|早安|晚安|嗨|哈[喽囉]|在[吗嗎]|好的|明白了|知道了|收到|辛苦了"
    "|再[见見]|拜拜|(?:非常|太)?(?:[谢謝][谢謝]|多[谢謝]|感[谢謝])[你您]?(?:的[帮幫]助)?)[了啦啊呀哦]?"
)
SMALL_TALK = re.compile(
    rf"(?i)\W*+(?:(?:(?:{SMALL_TALK_PHRASES})(?![a-z])|{CHINESE_SMALL_TALK})\W*+)++"
)
GRAMMAR = frozenset(
    WORD.findall(
        """a about again all also am an and any anything are as at be been but by can could d did do
        does else for from get give had has have he her here him his how i if in instead into is it
        its just ll long m many may me more much must my need no not now of ok okay on one ones or
        our please re s same she should so some t tell than that the their them then there these
        they this those to too up us ve want was we were what when where which who whose why will
        with would yes you your"""
    )
)
CHINESE_GRAMMAR = re.compile(
    "[为為]?什[么麼]|怎[么麼][样樣办辦]?|如何|多少|多久|多[长長][时時][间間]|哪[里裡儿些个個]?|是否|可以|需要|如果|的[话話]"
    "|[请請][问問]?|告[诉訴]|一下|[还還]有|另外|[这這那][么麼个個些份篇里裡]?|[我你您他她它][们們]?"
    "|[帮幫给給]|[的了是在有和与與吗嗎呢吧啊都也要]"
)
# Words for a file itself, and for what is done with a whole one.
ABOUT_FILES = frozenset(
    WORD.findall(
        """article attached attachment book brief briefly bullet check contain contains content
        contents cover covered covers describe doc docs document documents errors explain few file
        files findings five gist help idea ideas important key know knowledge list main make message
        mistakes note notes outline page pages paper pdf point points proofread questions quiz read
        report review say says sentence sentences short show simple slides subject takeaways talk
        terms text theme themes three topic topics translate two typos uploaded words write chinese
        english"""
    )
)
CHINESE_ABOUT_FILES = re.compile(
    "文件|文[档檔]|文章|[资資]料|附件|[报報]告|[论論]文|[内內]容|主要|主[题題]|[重要][点點]|大意|[简簡][单單要]"
    "|[关關][于於]|介[绍紹]|解[释釋]|翻[译譯]成?|[中英]文|校[对對]|上[传傳]|知道|列出|[讲講说說写寫]|[里裡]面?"
)
SUMMARY = re.compile(
    r"(?i)\b(?:summari[sz]e|summary|sum up|overview|tl;?dr)\b|[总總][结結]|概[括述]|摘要"
)
THE_FILE = re.compile(r"(?i)\b(?:this|these|it|attached|file|document)s?\b|[这這]|文[件档檔]|附件")
# How a message starts or ends if it is the earlier question over again, with something changed.
CONTINUES = re.compile(
    r"(?i)^\W*(?:(?:ok|okay|thanks|so|好的?|谢谢)\W+)?"
    r"(?:(?:and|but|or|also|what about|how about|what if|same for|even)\b|那|[还還]有|另外)|呢\W*$"
)
POINTS_BACK = re.compile(
    r"(?i)\b(?:it|its|that|this|they|them|their|these|those|he|she|him|his|her|ones?|same|too"
    r"|instead|else)\b|[它他她这這那其该該]|上述|[刚剛]才"
)
# A message with no more words of its own than this may leave its subject unsaid.
MAX_SHORT_SUBJECT = 2
MAX_FOLLOW_UP_SUBJECT = 6
MAX_EARLIER_MESSAGES = 6
MAX_EARLIER_LENGTH = 300


def is_small_talk(message: str) -> bool:
    """Whether a message only greets or thanks. Given passages, a small model copies them out."""
    return len(message) < 100 and bool(SMALL_TALK.fullmatch(message))


def subject(message: str) -> list[str]:
    """A message's words, without those that any question has. Chinese stays in phrases."""
    words = WORD.findall(CHINESE_GRAMMAR.sub(" ", message.casefold()))
    return [word for word in words if word not in GRAMMAR]


def subject_terms(message: str) -> set[str]:
    """The terms of a message's subject. A Chinese character counts only if it stands alone."""
    found: set[str] = set()
    for word in subject(message):
        is_phrase = is_unspaced(word) and len(word) > 1
        found.update(term for term in terms(word) if len(term) > 1 or not is_phrase)
    return found


def subject_size(message: str) -> int:
    """About how many words a message's subject has. Two Chinese characters count as one."""
    size = 0
    for word in subject(message):
        size += (len(word) + 1) // 2 if re.match(f"[{UNSPACED}]", word) else 1
    return size


def is_about_files(message: str) -> bool:
    """Whether a message asks about the files as a whole, as "What is this about?" does."""
    if SUMMARY.search(message) and THE_FILE.search(message):
        return True
    words = subject(CHINESE_ABOUT_FILES.sub(" ", SUMMARY.sub(" ", message)))
    return bool(WORD.search(message)) and ABOUT_FILES.issuperset(words)


def continues(message: str) -> bool:
    """Whether a message plainly goes on from an earlier one, as "And for children?" does."""
    size = subject_size(message)
    if POINTS_BACK.search(message) and size <= MAX_SHORT_SUBJECT:
        return True
    return not size or (bool(CONTINUES.search(message)) and size <= MAX_FOLLOW_UP_SUBJECT)


def may_lean(message: str) -> bool:
    """Whether a message may leave more unsaid than which product or year it is about."""
    size = subject_size(message)
    may_point_back = bool(POINTS_BACK.search(message)) and size <= MAX_FOLLOW_UP_SUBJECT
    return continues(message) or may_point_back or size <= MAX_SHORT_SUBJECT


def referent(message: str, earlier: Sequence[str]) -> str:
    """The earlier messages that a message may lean on, one a line."""
    if is_small_talk(message) or subject_size(message) > MAX_FOLLOW_UP_SUBJECT:
        return ""
    asked = [" ".join(text[:MAX_EARLIER_LENGTH].split()) for text in earlier]
    asked = [text for text in asked if text and not is_small_talk(text)]
    latest = asked[-MAX_EARLIER_MESSAGES:]
    if all(map(continues, latest)):
        # Of a long series, the first names the subject and the last are what is referred to.
        latest[:1] = [text for text in asked if not continues(text)][-1:] or latest[:1]
    return "\n".join(latest)
