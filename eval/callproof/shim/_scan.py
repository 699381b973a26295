"""One pass over a reply, left to right, that tells reasoning, quotations and calls apart."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from callproof.shim import _bare, _quotes, _stripped
from callproof.shim._cursor import Cursor, LimitError, MalformedError
from callproof.shim._dialects import FORMS_BY_OPENER
from callproof.shim._records import Call, Tools

_THINKING = {"<think>": "</think>", "[THINK]": "[/THINK]", "<|channel>thought": "<channel|>"}
_UNOPENED = "</think>"
_HARMONY_HEADER = re.compile(
    r"(?:<\|start\|>assistant\s*+)?<\|channel\|>\s*+(\w++)\s*+<\|message\|>"
)
_HARMONY_ENDS = ("<|end|>", "<|return|>")
BEFORE_ANSWER = (*_THINKING.values(), *_HARMONY_ENDS, "<|message|>")
_LITERALS = (*FORMS_BY_OPENER, _stripped.OPENER, *_THINKING, _UNOPENED, *_HARMONY_ENDS)
_LITERAL = re.compile("|".join(map(re.escape, _LITERALS)))
_MARKER = re.compile("|".join([_LITERAL.pattern, *_quotes.MARKERS]))
_TEXT = re.compile(r"\S")


class Span(NamedTuple):
    start: int
    end: int


class Scan:
    """What a reply holds. `markup` and `reasoning` are the spans of its calls and its thinking.

    For text that ends with a newline, no call can start within `inert`, whatever text follows.
    """

    def __init__(self, text: str, tools: Tools) -> None:
        self.calls: list[Call] = []
        self.dialect: str | None = None
        self.malformed = False
        self.markup: list[Span] = []
        self.reasoning: list[Span] = []
        self.thoughts: list[str] = []
        self.inert: list[Span] = []
        self._text = text
        self._attempted = False
        self._cursor = Cursor(text, tools)
        self._quotes = _quotes.Quotes(text)
        self._unbalanced = False
        self._answer_start = 0  # only reasoning comes before it
        self._answering = False
        try:
            self._run()
        except LimitError:
            self._fail()

    def _markers(self) -> Iterator[re.Match[str]]:
        """Quotation marks matter only while a tag lies ahead, so most replies take one search."""
        text, cursor = self._text, self._cursor
        while tag := _LITERAL.search(text, cursor.position):
            while cursor.position <= tag.start():
                yield _MARKER.search(text, cursor.position) or tag

    def _run(self) -> None:
        cursor = self._cursor
        self._begin_answer()
        for marker in self._markers():
            token, start = marker[0], marker.start()
            cursor.position = marker.end()
            cursor.count()
            if token in FORMS_BY_OPENER:
                self._tagged(token, start)
            elif token in _THINKING:
                self._think_until(_THINKING[token], start)
            elif token == _UNOPENED:
                self._unopened(start)
            elif token == _stripped.OPENER:
                self._stripped(start)
            elif token in _HARMONY_ENDS:
                self._set_aside(start)
            else:
                cursor.position = self._quotes.end(start, cursor.position)
                self._note_inert(start)

    def _begin_answer(self) -> None:
        """Some forms count only where the answer begins."""
        cursor = self._cursor
        start = self._answer_start = cursor.position
        if bare := cursor.sees(_bare.START):
            self._attempted = True
            try:
                self._keep(_bare.read(cursor, bare), start)
            except MalformedError:
                self._fail()
            if bare[1] and not self.calls:
                fence_end = self._quotes.end(*bare.span(1))
                cursor.position = max(cursor.position, fence_end)
        elif cursor.sees(_quotes.BLOCK_QUOTE):
            cursor.position = self._quotes.line_end(start)
            self._note_inert(start)

    def _tagged(self, opener: str, start: int) -> None:
        cursor = self._cursor
        for form in FORMS_BY_OPENER[opener]:
            if form.when is None or cursor.sees(form.when):
                cursor.dialect, self._attempted = form.dialect, True
                try:
                    self._keep(form.read(cursor), start)
                except MalformedError:
                    self._fail()
                return
        if header := _HARMONY_HEADER.match(self._text, start):
            cursor.position = header.end()
            if header[1] == "analysis":
                self._think_until("<|end|>", start)
            else:
                self._set_aside(start)
        else:
            self._attempted = True  # a header that may not be complete yet

    def _stripped(self, start: int) -> None:
        cursor = self._cursor
        head = _stripped.HEAD.match(self._text, start)
        if not head or self._unbalanced or self.dialect:
            return
        cursor.position = start
        cursor.dialect, self._attempted = "gemma4_stripped", True
        try:
            bodies = _stripped.read_bodies(cursor)
            if cursor.at_end() and all(name in cursor.tools for name, _ in bodies):
                self._keep([_stripped.to_call(cursor, *body) for body in bodies], start)
        except MalformedError:
            self._unbalanced = True  # all that follows is inside these braces
            if head[1] in cursor.tools:
                self._fail()

    def _think_until(self, closer: str, start: int) -> None:
        cursor = self._cursor
        opened = cursor.position
        try:
            self.thoughts.append(cursor.until(closer))
        except MalformedError:
            self.thoughts.append(self._text[opened:])
        self._set_aside(start)

    def _unopened(self, start: int) -> None:
        """The chat template opened the reasoning, so nothing so far was the answer."""
        self.calls, self.markup, self.dialect, self.malformed = [], [], None, False
        self._answering = False
        self.thoughts.append(self._text[self._answer_start : start])
        while self.reasoning and self.reasoning[-1].start >= self._answer_start:
            self.reasoning.pop()
        self._set_aside(self._answer_start)

    def _set_aside(self, start: int) -> None:
        self.reasoning.append(Span(start, self._cursor.position))
        self._note_inert(start)
        self._answering = self._answering or bool(
            _TEXT.search(self._text, self._answer_start, start)
        )
        if not self._answering:
            self._begin_answer()

    def _note_inert(self, start: int) -> None:
        if not self._attempted and not self._quotes.undecided:
            self.inert.append(Span(start, self._cursor.position))

    def _keep(self, calls: list[Call], start: int) -> None:
        if calls and not self.malformed:
            self.calls += calls
            self.dialect = self.dialect or self._cursor.dialect
            self.markup.append(Span(start, self._cursor.position))

    def _fail(self) -> None:
        if not self.malformed:
            self.calls, self.markup = [], []
            self.dialect, self.malformed = self._cursor.dialect, True


def without(text: str, spans: list[Span]) -> str:
    """`text` less `spans`, and less the blank space that they leave at either end."""
    edges = [0, *(edge for span in spans for edge in span), len(text)]
    parts = [text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    rest = "".join(parts).rstrip()
    return rest if parts[0].strip() else rest.lstrip()
