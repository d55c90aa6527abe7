"""Knows a greeting or a thank-you. Given passages with one, a small model copies them out."""

import re

PHRASES = (
    r"hi|hello|hey|good (?:morning|afternoon|evening)|how are you|there|thanks|thank you|very much"
    r"|a lot|ok|okay|great|bye|goodbye|that(?: is|['’]s) all|for (?:today|now)|你好|您好|谢谢|再见"
)
SMALL_TALK = re.compile(rf"(?i)(?:(?:{PHRASES})\b\W*)+")


def is_small_talk(message: str) -> bool:
    return len(message) < 100 and bool(SMALL_TALK.fullmatch(message))
