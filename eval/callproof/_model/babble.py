"""Text that would never have come to an end, however many tokens it had been given."""

import re
from collections.abc import Iterator

from callproof._json_data import brief
from callproof._text import quoted

_TAIL = 8000  # characters; a loop shows at the end
# The fewest repeats, for a repeated piece of at least so many characters.
_REPEATS = ((100, 3), (15, 4), (4, 10), (1, 25))
_LONGEST_RULE = 100  # characters of an indent, or of a line under a heading
_RULE = re.compile(r"[ =_*#~.+|─═━-]+")
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_]+")  # Chinese has no spaces
_WORDS = 100
# Of the last words, language has at least and at most this many different ones.
_VARIETY = (22, 95)
# Mean log probabilities, over a text of some length. Sense is seldom below the first, and never
# below the second.
_DOUBTFUL, _SENSELESS, _LONG_ENOUGH = -0.6, -1.8, 200
_PIECE = re.compile(r"\w+|[^\w\s]+")
_PIECES, _FEW_PIECES = 60, 7
_STUTTER = re.compile(r"\b([^\W\d]{1,30})(?: \1\b){3}")


def loop_in(text: str) -> str | None:
    """In words, the piece that is repeated up to the end of `text`."""
    backwards = text[: -_TAIL - 1 : -1]
    borders = [0] * len(backwards)  # the Knuth-Morris-Pratt table, which gives each period
    found, border = None, 0
    for end in range(1, len(backwards)):
        while border and backwards[end] != backwards[border]:
            border = borders[border - 1]
        border += backwards[end] == backwards[border]
        borders[end] = border
        period = end + 1 - border
        repeats = (end + 1) // period
        if repeats > 2 and any(period >= size and repeats >= least for size, least in _REPEATS):
            found = period, repeats
    if not found:
        return None
    piece, repeats = text[-found[0] :], found[1]
    if _RULE.fullmatch(piece) and len(piece) * repeats < _LONGEST_RULE:
        return None
    return f"It ends with {brief(piece, 80)} at least {repeats} times in a row."


def gibberish_in(text: str) -> str | None:
    """In words, how the end of `text` is unlike any language. Lists and data are not judged."""
    found = list(_WORD.finditer(text[-_TAIL:]))[-_WORDS:]
    if len(found) < _WORDS:
        return None
    tail = text[-_TAIL:][found[0].start() :]
    separators = sum(map(tail.count, ',;|"{=\n')) + sum(word[0].isdigit() for word in found)
    if separators > _WORDS // 4 or sum(map(str.isdigit, tail)) > len(tail) // 4:
        return None
    different = len({word[0].lower() for word in found})
    if _VARIETY[0] <= different <= _VARIETY[1]:
        return None
    return f"{different} of its last {_WORDS} words differ: {quoted(tail[-120:])}."


def monotony_in(text: str) -> str | None:
    """In words, that `text` ends in a few pieces over and over, though some data does too."""
    pieces = _PIECE.findall(text[-_TAIL:])[-_PIECES:]
    if len(pieces) < _PIECES or len(set(pieces)) > _FEW_PIECES:
        return None
    different = len(set(pieces))
    return f"Only {different} of its last {_PIECES} words and signs differ: {quoted(text[-120:])}."


def doubt_in(text: str, logprob: float) -> Iterator[tuple[str, str]]:
    """The cause and its evidence, if the model itself found its words unlikely."""
    if len(text) > _LONG_ENOUGH and logprob < _DOUBTFUL:
        is_sure = logprob < _SENSELESS or _STUTTER.search(text[-_TAIL:])
        detail = f"Its mean log probability is {logprob}: {quoted(text[-120:])}."
        yield "gibberish" if is_sure else "doubtful_text", detail
