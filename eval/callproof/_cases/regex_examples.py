"""Texts that a regex finds, for a reader who does not read regexes."""

import re

from callproof._cases.validators import regex_finds

# Applied in turn, each until it changes nothing. They need not be exact, as the result is tested.
_PLAINER = (
    (r"\(\?[a-z]+\)|\\b|^\^|(?<!\\)\$$", ""),  # flags and anchors
    (r"(?<!\\)\[\^[^\]]*\](\*|\{0,\d*\})|(?<!\\)\.[*+]", " … "),
    (r"\\[sW][*?]|(?<!\\)\[[^\]]*\][*?]", ""),
    (r"\\s\+?", " "),
    (r"\\d\+?", "1"),
    (r"(?<!\\)\[([^\]^\\])[^\]]*\]\+?", r"\1"),
    (r"(?<!\\)\([^()]*\)[?*]", ""),
    (r"(?<!\\)\((?:\?:)?([^()|]*)[^()]*(?<!\\)\)", r"\1"),  # a group's first choice
)
_LONGEST = 500


def examples_of(regex: str) -> list[str]:
    """One for each of its choices that could be made plain, which may be none."""
    text = regex[:_LONGEST]
    for pattern, plain in _PLAINER:
        while (plainer := re.sub(pattern, plain, text)) != text:
            text = plainer
    choices = (re.sub(r"\\(\W)", r"\1", choice) for choice in re.split(r"(?<!\\)\|", text))
    texts = (" ".join(choice.split()) for choice in choices)
    return [text for text in texts if text and "\\" not in text and regex_finds(regex, text)]
