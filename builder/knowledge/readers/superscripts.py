"""Superscripts and subscripts, which as plain characters would change a number: 10⁶ is not 106."""

import re

# Noncharacters, which stand around such text until all of a line's pieces are joined.
UP, DOWN, END = "\ufdd0", "\ufdd1", "\ufdd2"
SPAN = re.compile(f"([{UP}{DOWN}])([^{UP}{DOWN}{END}]*+(?:{END}\\1[^{UP}{DOWN}{END}]*+)*+){END}")
ORDINAL = re.compile("st|nd|rd|th|er|re|e|ème|o|a|º|ª|TM|SM")


def marked(text: str) -> str:
    return _bare(SPAN.sub(_mark, text)) if END in text else _bare(text)


def _mark(match: re.Match[str]) -> str:
    written = _bare(match[2])
    text = written.strip()
    if not re.match(r"[-+−–]?\w", text) or ORDINAL.fullmatch(text):
        return written
    # H2O is searched for as it is typed.
    if match[1] == DOWN and not match.string[match.start() - 1 : match.start()].isdigit():
        return written
    whole = text if re.fullmatch(r"[-+−–]?[\w.,]+", text) else f"({text})"
    return written.replace(text, ("^" if match[1] == UP else "_") + whole)


def _bare(text: str) -> str:
    return text.replace(UP, "").replace(DOWN, "").replace(END, "")
