"""What stands for a GPT that has no picture: one character of its name, on a colour.

Both follow from the name alone, so they are the same on every page and after an export.
"""

import hashlib

import regex

# static/css/avatars.css gives each its fill and its ink.
COLOURS = (
    "red", "orange", "yellow", "lime", "green", "aqua",
    "blue", "lavender", "purple", "pink", "brown", "slate",
)  # fmt: skip

# What a reader takes for one character, however many code points it has.
GRAPHEME = regex.compile(r"\X")
LETTER = regex.compile(r"(?!\p{Default_Ignorable_Code_Point})[\p{Letter}\p{Number}]")
# Unicode counts digits, # and * as emoji, for keycaps, and also the legal marks of brand names.
EMOJI = regex.compile(r"[0-9#*]\ufe0f?\u20e3|(?![0-9#*©®™])\p{Emoji}(?!\ufe0e)")
# Without this after it, a symbol such as ☀ is drawn as plain text.
EMOJI_STYLE = "\ufe0f"
DRAWN_AS_EMOJI = regex.compile(r"\p{Emoji_Presentation}")


def initial(name: str) -> str:
    """The name's first emoji, or else its first letter or digit. Empty if it has neither."""
    characters: list[str] = GRAPHEME.findall(name)
    for character in characters:
        if EMOJI.match(character):
            if len(character) == 1 and not DRAWN_AS_EMOJI.match(character):
                return character + EMOJI_STYLE
            return character
    for character in characters:
        if LETTER.match(character):
            capital = character.upper()
            # The capital of ß is two letters.
            return capital if len(capital) == len(character) else character
    return ""


def colour(name: str) -> str:
    """One of `COLOURS`, by the whole name, so that names that begin alike seldom share one."""
    digest = hashlib.sha256(name.strip().encode(errors="replace")).digest()
    return COLOURS[int.from_bytes(digest[:4]) % len(COLOURS)]
