"""IFEval's verifiable instructions (arXiv:2311.07911), judged strictly and loosely."""

from collections.abc import Iterator
from inspect import signature
from typing import Any

from callproof._cases.ifeval.rules import RELATIONS, RULES
from callproof._json_data import Object, brief
from callproof._text import suggestion

_MAX_TEXT = 200  # bounds the cost of searching a reply for it
_MAX_WORDS = 100
_COUNT_NAMES = ("num_", "nth_")


def follows(kind: str, settings: Object, text: str) -> bool:
    return bool(text.strip()) and RULES[kind](text, **settings)


def follows_loosely(kind: str, settings: Object, text: str) -> bool:
    """Whether it holds once a greeting, a sign-off or Markdown's asterisks are set aside."""
    lines = text.split("\n")
    trimmed = ("\n".join(kept).strip() for kept in (lines[1:], lines[:-1], lines[1:-1]))
    forms = (form for part in (text, *trimmed) for form in (part, part.replace("*", "")))
    return any(follows(kind, settings, form) for form in dict.fromkeys(forms))


def setting_names(kind: str) -> list[str]:
    return list(signature(RULES[kind]).parameters)[1:]


def instruction_problems(kind: str, settings: Object) -> Iterator[str]:
    if kind not in RULES:
        yield f"unknown instruction {brief(kind)}{suggestion(kind, RULES)}"
        return
    wanted = setting_names(kind)
    if settings.keys() != set(wanted):
        yield f"{kind} takes {', '.join(wanted) or 'no settings'}, not {brief(list(settings))}"
        return
    for name, value in settings.items():
        if form := _unmet_form(name, value):
            yield f"{name} must be {form}, not {brief(value, 60)}"


def _unmet_form(name: str, value: Any) -> str | None:
    if name.endswith("relation"):
        is_known = isinstance(value, str) and value in RELATIONS
        return None if is_known else " or ".join(map(brief, RELATIONS))
    if name.startswith(_COUNT_NAMES) or name.endswith("frequency"):
        least = int(name == "nth_paragraph")
        return None if type(value) is int and value >= least else f"a whole number from {least}"
    if name in ("keywords", "forbidden_words"):
        fits = (
            isinstance(value, list) and 0 < len(value) <= _MAX_WORDS and all(map(_is_short, value))
        )
        return None if fits else f"a list of 1 to {_MAX_WORDS} short texts"
    if name == "letter":
        return None if _is_short(value) and len(value.strip()) == 1 else "one character"
    if name in ("prompt_to_repeat", "end_phrase"):
        return None if isinstance(value, str) and value.strip() else "text"
    return None if _is_short(value) else f"text of up to {_MAX_TEXT} characters"


def _is_short(value: Any) -> bool:
    return isinstance(value, str) and bool(value.strip()) and len(value) <= _MAX_TEXT
