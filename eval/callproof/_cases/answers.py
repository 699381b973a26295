"""The number or the letter that a reply gives as its answer.

Every pattern is anchored or bounded, so the time taken is linear in the reply.
"""

import re
from collections.abc import Iterator

LETTERS = ("A", "B", "C", "D")

_SPAN = 300  # how far after a marker its answer may stand
_SEPARATOR = r"(?:,|\{,\}|,\\!|\\,|[\u00a0\u2009\u202f])"
_DIGITS = rf"(?:\d{{1,3}}(?:{_SEPARATOR}\d{{3}})+(?!\d)|\d+)(?:\.\d+)?|\.\d+"
_NUMBER = re.compile(
    r"(?P<minus>(?<![\w)\-])[-\u2212](?:\\?[$€£])?)?"
    r"(?:\\[dt]?frac\{(?P<top>\d+)\}\{(?P<bottom>\d+)\}"
    # Not the end of a word, an exponent or a subscript: "CO2", "m^2", "x_{1}".
    rf"|(?<![A-Za-z\d^])(?<![A-Za-z]_)(?<![_^]\{{)(?!(?<=[A-Za-z.])\.)(?P<plain>{_DIGITS})"
    r"(?:/(?P<under>\d+))?)",
    re.ASCII,
)
_NUMBER_MARKER = re.compile(
    r"(?P<hashes>(?<!#)####)|(?P<box>\\(?:boxed|fbox) ?\{)"
    r"|(?P<stated>\bfinal answer\b|\banswer is\b)|(?P<label>\banswer\**:)",
    re.IGNORECASE,
)
_NUMBERED_HEADING = re.compile(r"[* ]*(?:step )?\d+(?:[.)]\**\s+\S|:)", re.IGNORECASE)
_LEAD_IN = re.compile(r"(?:is\b|[\s:*#$]|\\[\[(])*")
_SENTENCE_END = re.compile(r"\n|[.!?]\**\s")
_BOLD = re.compile(r"\*\*([^*\n]+)\*\*:?")
_WORD = re.compile(r"[A-Za-z]+")
_NEXT_QUESTION = re.compile(r"^Question:", re.MULTILINE)


def number_in(text: str) -> float | None:
    """The last number marked as the answer, else the one that the reply concludes with."""
    # A model may answer and then carry on the few-shot pattern with a question of its own.
    for part in _NEXT_QUESTION.split(text):
        if marked := [number for number in _marked_numbers(part) if number is not None]:
            return marked[-1]
    for line in reversed(text.splitlines()):
        if numbers := _bold_numbers(line) or _numbers(line):
            return numbers[-1]
    return None


def _marked_numbers(text: str) -> Iterator[float | None]:
    for marker in _NUMBER_MARKER.finditer(text):
        span = text[marker.end() : marker.end() + _SPAN]
        if marker["box"]:
            yield _stated_number(_inside_braces(span))
        elif marker["hashes"]:  # also Markdown's fourth level of heading
            line = span.partition("\n")[0]
            yield None if _NUMBERED_HEADING.match(line) else _lone_number(line)
        else:
            sentence = _SENTENCE_END.split(_LEAD_IN.sub("", span, count=1), maxsplit=1)[0]
            # The prompt's own "Answer:" introduces the working, not the result.
            yield _lone_number(sentence) if marker["label"] else _stated_number(sentence)


def _inside_braces(text: str) -> str:
    depth = 1
    for at, character in enumerate(text):
        depth += (character == "{") - (character == "}")
        if not depth:
            return text[:at]
    return text


def _stated_number(sentence: str) -> float | None:
    """In "9 * 2 = 18 dollars for 1 day", 18. In "18, since 9 * 2 = 18", the first."""
    claim = re.split(r"[,;] | \((?=\D)|\b(?:because|since)\b", sentence, maxsplit=1)[0]
    claim = claim if _numbers(claim) else sentence
    return next(iter(_bold_numbers(claim) or _numbers(claim.rpartition("=")[2])), None)


def _lone_number(text: str) -> float | None:
    """A number that comes first, with at most a unit after it."""
    found = _NUMBER.search(text)
    if not found or _WORD.search(text, 0, found.start()):
        return None
    rest = text[found.end() :]
    return None if _numbers(rest) or len(_WORD.findall(rest)) > 3 else _value(found)


def _bold_numbers(text: str) -> list[float]:
    spans = (found[1] for found in _BOLD.finditer(text) if ":" not in found[0][-3:])  # no labels
    results = (span.rpartition("=")[2] for span in spans)
    return [numbers[0] for result in results if len(numbers := _numbers(result)) == 1]


def _numbers(text: str) -> list[float]:
    return [_value(found) for found in _NUMBER.finditer(text)]


def _value(found: re.Match[str]) -> float:
    top = float(re.sub(_SEPARATOR, "", found["top"] or found["plain"]))
    bottom = float(found["bottom"] or found["under"] or 1)
    return (-top if found["minus"] else top) / bottom if bottom else float("nan")


_DECORATION = re.compile(r"\\(?:text|textbf|mathrm|mathbf)\b|\\[()\[\]]|[*_`${}]")
_OPTION = r"(?i:(?:option|choice|letter) )?"
_LETTER = (
    r"(?:[(\[\"'](?P<wrapped>[A-Da-d])[)\]\"']"
    r"|(?P<small>[a-d])(?=\)|\.(?!\w)|[ \r]?$)"
    # A capital is the article in "A ring is…", and part of a name in "B-cell" or "D.C.".
    r"|(?!A (?!(?:because|since|as|is|and|or)\b)[a-z])(?P<capital>[A-D])(?![\w'+]|[-.]\w))"
)
_HEDGE = r"(?P<hedge>(?:,? (?:or|and) |, |/)\(?[A-D]\b(?! (?:is|are)\b))?"
_STATED_CHOICE = re.compile(
    r"(?:\\boxed ?|\bI(?:'d| would| will)? (?:choose|pick|select|go with) "
    r"|(?i:(?<!incorrect )(?<!wrong )\banswer(?: to (?:this|the|your)(?: \w{1,12})? question)?"
    r"|\b(?:correct|best|right) (?:option|choice|response|statement))\"?"
    r"(?i:(?: (?:is|would be|should be|must be))(?: (?:therefore|thus|most likely))?:?| ?[:：=-])"
    rf"\s{{0,9}}(?:- )?){_OPTION}{_LETTER}{_HEDGE}",
    re.MULTILINE,
)
_PRAISED_CHOICE = re.compile(
    r"(?<!\w)\(?([A-D])\)? is (?:the )?(?:correct|right answer|best answer|answer)\b"
)
_OPENING_CHOICE = re.compile(
    rf"{_OPTION}(?:\((?P<wrapped>[A-Da-d])\)|(?P<bare>[A-Da-d])(?=[):]|\.(?!\w)| [-–—(]|, [a-z]|$))"
    rf"{_HEDGE}"
)
_LABEL = re.compile(r"^[ #>-]{0,6}\(?([A-D])[.):](?!\w)|(?<!\w)\(([A-D])\)", re.MULTILINE)
_BARE_LIST = re.compile(r"(?:\(?[A-D][.)]?(?:\s+|$)){2}(?:\(?[A-D]\b|$)")
_NEXT_CHOICES = re.compile(r"^D\. .*\nAnswer:", re.MULTILINE)


def choice_in(text: str) -> str | None:
    """The last letter stated as the answer, else the one that opens the reply, else the only one.

    A reply that hedges, or that lists the options without choosing, has none.
    """
    text = _DECORATION.sub("", text).strip()
    first_line, _, rest = text.partition("\n")
    if _NEXT_CHOICES.search(rest) and (answer := _choice(first_line)):
        return answer  # what follows is a question of the model's own
    return _choice(text)


def _choice(text: str) -> str | None:
    if stated := list(_STATED_CHOICE.finditer(text)):
        last = stated[-1]
        letter: str = last["wrapped"] or last["small"] or last["capital"]
        return None if last["hedge"] else letter.upper()
    if praised := set(_PRAISED_CHOICE.findall(text)):
        return praised.pop() if len(praised) == 1 else None
    labels = [first or second for first, second in _LABEL.findall(text)]
    first_line = text.partition("\n")[0].strip()
    if opening := _OPENING_CHOICE.match(first_line):
        is_alone = len(first_line) <= len("(A).")
        is_list = _BARE_LIST.match(text) if is_alone else labels[:2] == ["A", "B"]
        if opening["hedge"] or is_list:
            return None
        return (opening["wrapped"] or opening["bare"]).upper()
    return labels[0] if len(set(labels)) == 1 else None
