"""A model's own chat template: found in a file or on the Hub, and run in a sandbox."""

import json
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from typing_extensions import TypedDict

from callproof._hub.snapshot import parse_reference
from callproof._json_data import Object
from callproof._text import read_text
from callproof.errors import InvalidInputError

SECONDS = 30
_MAX_LENGTH = 1_000_000
_CONFIG = "tokenizer_config.json"
# In the order of transformers' own preference when it is given tools.
_FILES = ("additional_chat_templates/tool_use.jinja", "chat_template.jinja", "chat_template.json")
_TOKENS = ("bos_token", "eos_token")


@dataclass(frozen=True)
class ChatTemplate:
    origin: str
    source: str
    tokens: dict[str, str]


def load_template(spec: str) -> ChatTemplate:
    """From a Jinja file, `tokenizer_config.json`, a GGUF, a model folder or `owner/repo[@rev]`."""
    path = Path(spec).expanduser()
    on_hub = parse_reference(spec)
    if path.is_dir():
        settings = _from_folder(path)
    elif path.is_file():
        settings = _from_file(path)
    elif on_hub and path.suffix.lower() not in (".jinja", ".json", ".gguf"):
        from callproof._hub.download import download_small_files

        settings = _from_folder(download_small_files(*on_hub, [_CONFIG, *_FILES]))
    else:
        raise InvalidInputError(f"{spec}: no such file or folder")
    source = settings.get("chat_template")
    if isinstance(source, list):
        named = {each.get("name"): each.get("template") for each in source if type(each) is dict}
        source = named.get("tool_use") or named.get("default")
    if not isinstance(source, str) or not source.strip():
        raise InvalidInputError(f"{spec} holds no chat template.")
    if len(source) > _MAX_LENGTH:
        raise InvalidInputError(f"{spec}: the template has over {_MAX_LENGTH:,} characters.")
    return ChatTemplate(spec, source, {name: _token_text(settings.get(name)) for name in _TOKENS})


class Rendering(TypedDict, total=False):
    """One conversation's text, or why the template refused it."""

    text: str
    drops_tools: bool
    split: bool  # parallel calls had to be written one after another
    refused: str


def apply_template(template: ChatTemplate, conversations: Sequence[Object]) -> list[Rendering]:
    job = {
        "template": template.source,
        "tokens": template.tokens,
        "conversations": conversations,
        "seconds": SECONDS,
    }
    command = [sys.executable, "-P", str(Path(__file__).with_name("template_sandbox.py"))]
    try:
        done = subprocess.run(
            command, input=json.dumps(job).encode(), capture_output=True, timeout=SECONDS
        )
    except subprocess.TimeoutExpired:
        cause = f"it ran for over {SECONDS} s"
    else:
        if done.returncode == 0:
            return list(json.loads(done.stdout))
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "it crashed"
    raise InvalidInputError(f"The chat template of {template.origin} cannot be used: {cause}")


def _token_text(token: object) -> str:
    return str((token.get("content") if isinstance(token, dict) else token) or "")


def _from_folder(folder: Path) -> Object:
    settings = _from_file(folder / _CONFIG) if (folder / _CONFIG).is_file() else {}
    own = next((folder / name for name in _FILES if (folder / name).is_file()), None)
    return settings | (_from_file(own) if own else {})


def _from_file(path: Path) -> Object:
    with path.open("rb") as file:
        if file.read(4) == b"GGUF":
            return _from_gguf(path)
    if path.suffix.lower() != ".json":
        return {"chat_template": read_text(path, _MAX_LENGTH)}
    text = read_text(path)
    try:
        settings = json.loads(text)  # not our strict reader: some of these files hold Infinity
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"{path}: bad JSON: {error}") from None
    return settings if isinstance(settings, dict) else {}


def _from_gguf(path: Path) -> Object:
    import gguf

    try:
        fields = gguf.GGUFReader(path).fields
        own = fields.get("tokenizer.chat_template.tool_use") or fields.get(
            "tokenizer.chat_template"
        )
        settings = {"chat_template": own.contents() if own else None}
        for name in _TOKENS:
            if number := fields.get(f"tokenizer.ggml.{name}_id"):
                settings[name] = fields["tokenizer.ggml.tokens"].contents(number.contents())
    except (ValueError, LookupError) as error:
        raise InvalidInputError(f"{path}: a damaged or cut-off GGUF file ({error})") from None
    return settings
