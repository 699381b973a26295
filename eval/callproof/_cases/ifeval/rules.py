"""The 25 instructions. A rule's parameters after the text are its settings, as IFEval names them.

The rules keep the official checker's quirks, so that scores compare. Unlike it, they read a
setting as literal text, never as a regex, and take time linear in the reply.
"""

import json
import operator
import re
from collections.abc import Callable

from callproof._cases.ifeval.prose import capital_words, is_in_language, sentence_count
from callproof._json_data import loads

RELATIONS: dict[str, Callable[[int, int], bool]] = {
    "less than": operator.lt,
    "at least": operator.ge,
}
_POSTSCRIPTS = {"P.S.": r"p\.\s?s\.", "P.P.S": r"p\.\s?p\.\s?s"}
_VERDICTS = ("My answer is yes.", "My answer is no.", "My answer is maybe.")
_LENIENT_JSON = json.JSONDecoder()  # takes NaN, as the official checker does


def _parts(text: str, divider: str) -> list[str]:
    """What lies between dividers. Nothing, if two dividers have nothing between them."""
    parts = [part.strip() for part in text.split(divider)]
    return list(filter(None, parts)) if all(parts[1:-1]) else []


def _avoids(text: str, forbidden_words: list[str]) -> bool:
    patterns = (rf"\b{re.escape(word)}\b" for word in forbidden_words)
    return not any(re.search(pattern, text, re.IGNORECASE) for pattern in patterns)


def _opens_paragraph(text: str, num_paragraphs: int, nth_paragraph: int, first_word: str) -> bool:
    paragraphs = [paragraph.strip() for paragraph in text.split("\n\n")]
    if not nth_paragraph <= num_paragraphs == sum(map(bool, paragraphs)):
        return False
    words = paragraphs[nth_paragraph - 1].split(maxsplit=1) or [""]
    word = re.split(r"""[.,?!'"]""", words[0].lstrip("'").lstrip('"'), maxsplit=1)[0]
    return word.lower() == first_word.lower()


def _has_postscript(text: str, postscript_marker: str) -> bool:
    marker = postscript_marker.strip()
    return bool(re.search(_POSTSCRIPTS.get(marker, re.escape(marker.lower())), text.lower()))


def _has_bullets(text: str, num_bullets: int) -> bool:
    marks = (r"^[^\S\n]*+\*[^*].*", r"^[^\S\n]*+-")
    return num_bullets == sum(len(re.findall(mark, text, re.MULTILINE)) for mark in marks)


def _has_highlights(text: str, num_highlights: int) -> bool:
    spans = re.findall(r"\*([^\n*]*+)\*", text) + re.findall(r"\*\*([^\n*]*+)\*\*", text)
    return sum(bool(span.strip()) for span in spans) >= num_highlights


def _has_sections(text: str, section_spliter: str, num_sections: int) -> bool:
    return len(re.findall(rf"{re.escape(section_spliter.strip())}\s?\d+", text)) >= num_sections


def _is_json(text: str) -> bool:
    text = text.strip()
    for fence in ("```json", "```Json", "```JSON", "```"):
        text = text.removeprefix(fence)
    try:
        loads(text.removesuffix("```").strip(), _LENIENT_JSON)
    except ValueError:
        return False
    return True


def _has_title(text: str) -> bool:
    titles = (line.partition("<<")[2].rpartition(">>")[0] for line in text.split("\n"))
    return any(title.lstrip("<").rstrip(">").strip() for title in titles)


def _has_two_responses(text: str) -> bool:
    responses = _parts(text, "******")
    return len(responses) == len(set(responses)) == 2


def _is_quoted(text: str) -> bool:
    text = text.strip()
    return len(text) > 1 and text[0] == text[-1] == '"'


RULES: dict[str, Callable[..., bool]] = {
    "change_case:capital_word_frequency": lambda text, capital_relation, capital_frequency: (
        RELATIONS[capital_relation](capital_words(text), capital_frequency)
    ),
    "change_case:english_capital": lambda text: text.isupper() and is_in_language(text, "en"),
    "change_case:english_lowercase": lambda text: text.islower() and is_in_language(text, "en"),
    "combination:repeat_prompt": lambda text, prompt_to_repeat: (
        text.strip().lower().startswith(prompt_to_repeat.strip().lower())
    ),
    "combination:two_responses": _has_two_responses,
    "detectable_content:number_placeholders": lambda text, num_placeholders: (
        len(re.findall(r"\[[^][\n]*+]", text)) >= num_placeholders
    ),
    "detectable_content:postscript": _has_postscript,
    "detectable_format:constrained_response": lambda text: any(v in text for v in _VERDICTS),
    "detectable_format:json_format": _is_json,
    "detectable_format:multiple_sections": _has_sections,
    "detectable_format:number_bullet_lists": _has_bullets,
    "detectable_format:number_highlighted_sections": _has_highlights,
    "detectable_format:title": _has_title,
    "keywords:existence": lambda text, keywords: all(k.lower() in text.lower() for k in keywords),
    "keywords:forbidden_words": _avoids,
    "keywords:frequency": lambda text, keyword, relation, frequency: RELATIONS[relation](
        text.lower().count(keyword.strip().lower()), frequency
    ),
    "keywords:letter_frequency": lambda text, letter, let_relation, let_frequency: RELATIONS[
        let_relation
    ](text.lower().count(letter.strip().lower()), let_frequency),
    "language:response_language": is_in_language,
    "length_constraints:nth_paragraph_first_word": _opens_paragraph,
    "length_constraints:number_paragraphs": lambda text, num_paragraphs: (
        len(_parts(text, "***")) == num_paragraphs
    ),
    "length_constraints:number_sentences": lambda text, relation, num_sentences: RELATIONS[
        relation
    ](sentence_count(text), num_sentences),
    "length_constraints:number_words": lambda text, relation, num_words: RELATIONS[relation](
        len(re.findall(r"\w+", text)), num_words
    ),
    "punctuation:no_comma": lambda text: "," not in text,
    "startend:end_checker": lambda text, end_phrase: (
        text.strip().strip('"').lower().endswith(end_phrase.strip().lower())
    ),
    "startend:quotation": _is_quoted,
}
