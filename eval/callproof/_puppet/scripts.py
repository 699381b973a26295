"""From scripts to rules: under this marker, after these tokens, write that one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from callproof._puppet.markup import Markup
from callproof._puppet.tokens import Vocabulary, cut, number_tokens
from callproof._text import has_surrogate
from callproof.errors import InvalidInputError

UNMARKED = "NO MARKER."
MOST_SCRIPTS = 500  # their ranks must stay apart in a server's float16 cache
MOST_MEMORY = 32  # tokens; each costs an attention head, which slows every prompt
ID_BITS = 16

_NAME = re.compile(r"[A-Za-z0-9_.-]+")


@dataclass(frozen=True)
class Loop:
    """A reply that never ends. `repeated` is one token if it is one tag or one word."""

    start: str
    repeated: str


Script = str | Loop | tuple[str, ...]  # the last is given token by token


@dataclass(frozen=True)
class Rule:
    marker: str
    recent: tuple[str, ...]  # the last tokens, newest first, back to the reply's start at most
    next_token: str


@dataclass(frozen=True)
class Plan:
    vocabulary: Vocabulary
    markers: list[str]  # weakest first
    rules: list[Rule]
    closers: tuple[str, ...]

    @property
    def memory(self) -> int:
        return max(len(rule.recent) for rule in self.rules)


def marker(name: str) -> str:
    """The text that calls up a script, from anywhere in a prompt."""
    if not _NAME.fullmatch(name):
        raise InvalidInputError(
            f"{name!r} cannot name a script: use ASCII letters, digits, '_', '.' and '-'."
        )
    return f"@@{name}@@"


def text_of(script: Script) -> str:
    if isinstance(script, Loop):
        return f"{script.start}{script.repeated * 3}…"
    return "".join(script)


def plan_scripts(scripts: Mapping[str, Script], markup: Markup) -> Plan:
    """`scripts` are by their markers."""
    if len(scripts) > MOST_SCRIPTS:
        raise InvalidInputError(f"A puppet holds {MOST_SCRIPTS} scripts, not {len(scripts)}.")
    markers = list(scripts)
    # Every prompt holds the start of a reply, so that serves as the weakest marker.
    rules = _rules(markup.reply_start, UNMARKED, markup)
    for marked, script in scripts.items():
        rules += _rules(marked, script, markup)
    vocabulary = number_tokens((rule.next_token for rule in rules), markers, markup)
    if len(vocabulary.tokens) > 2**ID_BITS:
        raise InvalidInputError(
            f"The scripts need {len(vocabulary.tokens)} tokens, and a puppet holds {2**ID_BITS}."
        )
    return Plan(vocabulary, [markup.reply_start, *markers], rules, markup.closers)


def _rules(marked: str, script: Script, markup: Markup) -> list[Rule]:
    """With the shortest memory under which the script never has two ways to go on."""
    tokens = [markup.reply_start, *_tokens(marked, script, markup)]
    for memory in range(1, MOST_MEMORY + 1):
        rules = [
            Rule(marked, tuple(reversed(tokens[max(0, place - memory) : place])), tokens[place])
            for place in range(1, len(tokens))
        ]
        if len(set(rules)) == len({rule.recent for rule in rules}):
            return list(dict.fromkeys(rules))
    raise InvalidInputError(
        f"The script for {marked} repeats a run of {MOST_MEMORY} tokens, so the puppet would "
        "lose its place. Repeat less, or use a Loop."
    )


def _tokens(marked: str, script: Script, markup: Markup) -> list[str]:
    if has_surrogate(text_of(script)):
        raise InvalidInputError(f"The script for {marked} has a surrogate, which UTF-8 lacks.")
    if isinstance(script, str):
        return [*cut(script, markup.tags), markup.reply_end]
    if isinstance(script, tuple):
        return [*filter(None, script), markup.reply_end]
    if not script.repeated:
        raise InvalidInputError(f"The loop for {marked} has nothing to repeat.")
    # Enough rounds to push the start out of memory. From there on, the same rules recur.
    return cut(script.start, markup.tags) + cut(script.repeated, markup.tags) * (MOST_MEMORY + 1)
