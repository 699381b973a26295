"""A model card's text, split so that it can be written back as its author saved it."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from callproof._cards.yaml_edit import load_yaml
from callproof._json_data import Object
from callproof._text import NOT_UTF8, encoding_of
from callproof.errors import InvalidInputError

MAX_CARD_BYTES = 8_000_000
MAX_METADATA_CHARACTERS = 500_000
_OPENING = re.compile(r"\s*---[ \t]*(?:\r\n?|\n)")
_CLOSING = re.compile(r"(?<=[\r\n])---[ \t]*(?:\r\n?|\n|\Z)")


@dataclass(frozen=True, kw_only=True)
class CardFile:
    """`opening` and `closing` are the lines around `metadata`; a card may have none of them."""

    origin: str
    bom: bytes = b""
    encoding: str = "utf-8"
    newline: str = "\n"
    opening: str = ""
    metadata: str = ""
    closing: str = ""
    body: str = ""

    def data(self) -> Object:
        if len(self.metadata) > MAX_METADATA_CHARACTERS:
            limit = f"{MAX_METADATA_CHARACTERS:,} characters"
            raise InvalidInputError(f"{self.origin}: the metadata is over the limit of {limit}")
        lines_before = len(self.opening.splitlines())
        data = parse_yaml(self.metadata, self.origin, lines_before)
        if not isinstance(data, dict | None):
            raise InvalidInputError(f"{self.origin}:{lines_before + 1}: not `key: value` metadata")
        return data or {}

    def encoded(self) -> bytes:
        fence = f"---{self.newline}" if self.metadata else ""
        text = (self.opening or fence) + self.metadata + (self.closing or fence) + self.body
        return self.bom + text.encode(self.encoding)

    def warnings(self) -> list[str]:
        if not self.bom and self.encoding == "utf-8":
            return []
        kind = "starts with a byte-order mark" if self.encoding == "utf-8" else "is not UTF-8"
        return [
            f"{self.origin} {kind}, and stays so. huggingface_hub sees no metadata in such a "
            "card: save it as plain UTF-8 before you publish it."
        ]


def parse_yaml(text: str, origin: str, lines_before: int = 0) -> object:
    try:
        return load_yaml(text)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = lines_before + (mark.line if mark else 0) + 1
        cause = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise InvalidInputError(f"{origin}:{line}: the YAML cannot be read: {cause}") from None


def parse_card(content: bytes, origin: str) -> CardFile:
    if len(content) > MAX_CARD_BYTES:
        raise InvalidInputError(f"{origin}: larger than the limit of {MAX_CARD_BYTES:,} bytes")
    encoding = encoding_of(content).removesuffix("-sig")
    if encoding in ("utf-16", "utf-32"):  # named with its byte order, so that it is written alike
        encoding += "-le" if content[0] == 0xFF else "-be"
    bom = "\ufeff".encode(encoding) if content.startswith("\ufeff".encode(encoding)) else b""
    try:
        text = content[len(bom) :].decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InvalidInputError(f"{origin}:{line}: {NOT_UTF8}") from None
    first_break = re.search(r"\r\n?|\n", text)
    newline = first_break[0] if first_break else "\n"
    card = CardFile(origin=origin, bom=bom, encoding=encoding, newline=newline, body=text)
    if not (opening := _OPENING.match(text)):
        return card
    if not (closing := _CLOSING.search(text, opening.end())):
        raise InvalidInputError(f"{origin}:1: the metadata has no closing `---` line")
    metadata, body = text[opening.end() : closing.start()], text[closing.end() :]
    return replace(card, opening=opening[0], metadata=metadata, closing=closing[0], body=body)


def card_path(path: Path) -> Path:
    """A folder stands for its README."""
    path = path.expanduser()
    if not path.is_dir():
        return path
    named = (file for file in sorted(path.iterdir()) if file.name.lower() == "readme.md")
    return next(named, path / "README.md")


def read_card(path: Path, origin: str = "") -> CardFile:
    try:
        with path.open("rb") as file:
            return parse_card(file.read(MAX_CARD_BYTES + 1), origin or str(path))
    except OSError as error:
        raise InvalidInputError(f"{origin or path}: {error.strerror}") from None
