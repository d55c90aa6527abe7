"""Turns the characters that typesetting leaves in a text into those that a reader sees."""

import re
import unicodedata

from builder.lib.text import storable

# Fonts draw these radicals with the glyph of the character after each, and PDFs then name the
# radical. Unicode normalisation does not know them.
_PAIRS = (
    "⺁厂⺄乙⺅亻⺆冂⺉刂⺊卜⺋㔾⺎兀⺏尣⺐尢⺒巳⺓幺⺔彑⺖忄⺘扌⺙攵⺛旡⺝月⺞歺⺠民⺡氵⺢氺⺣灬"
    "⺤爫⺦丬⺨犭⺫罒⺬示⺭礻⺯糹⺰纟⺱罓⺲罒⺹耂⺺肀⺼肉⺽臼⺾艹⻁虎⻂衤⻃覀⻄西⻅见⻆角⻈讠"
    "⻉贝⻋车⻌辶⻏阝⻐钅⻑長⻒镸⻓长⻔门⻖阝⻗雨⻘青⻙韦⻚页⻛风⻜飞⻝食⻟飠⻠饣⻡首⻢马⻣骨"
    "⻤鬼⻥鱼⻦鸟⻧卤⻨麦⻩黄⻪黾⻫斉⻬齐⻭歯⻮齿⻯竜⻰龙⻱龜⻲亀⻳龟"
)
RADICALS = dict(zip(_PAIRS[::2], _PAIRS[1::2], strict=True))
# Radicals, ligatures and the joined forms of Arabic.
VARIANTS = re.compile("[\u2e80-\u2fdf\ufb00-\ufdff\ufe70-\ufefc]")
CONTROLS = re.compile("[\x01-\x08\x0b-\x1f\xa0]")
INVISIBLE = re.compile("[\xad\ufeff]")
# A picture pasted into Markdown or a notebook.
BASE64 = re.compile(r"(?<![A-Za-z0-9+/])(?=[A-Za-z0-9/]{0,999}\+)[A-Za-z0-9+/]{2000,}=*")


def clean(text: str) -> str:
    """A text as it is stored: in plain letters, with no controls and no pasted pictures."""
    text = CONTROLS.sub(" ", storable(text))
    text = INVISIBLE.sub("", text)
    text = BASE64.sub("…", text)
    text = VARIANTS.sub(_plain_form, text)
    return unicodedata.normalize("NFC", text)


def skeleton(text: str) -> str:
    """A text's letters and digits, to compare when spacing and letter forms do not count."""
    text = unicodedata.normalize("NFKD", VARIANTS.sub(_plain_form, text))
    return "".join(filter(str.isalnum, text))


def _plain_form(match: re.Match[str]) -> str:
    return RADICALS.get(match[0]) or unicodedata.normalize("NFKC", match[0])
