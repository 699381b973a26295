"""Templates, in which every value stays text and a page can load nothing."""

import base64
import hashlib
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import jinja2
from markupsafe import Markup

from callproof import __version__
from callproof._model.causes import label_of
from callproof._text import printable

_TEMPLATES = Path(__file__).with_name("templates")


def as_text(value: object) -> str:
    """With every character spelled out that a terminal would obey or that XML cannot hold."""
    return printable(str(value)).replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff")


def render(template: str, **values: object) -> Iterator[str]:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else as_text(value),
    )
    environment.filters["label"] = label_of
    environment.filters["in_address"] = lambda text: quote(text, errors="backslashreplace")
    environment.tests["of_kind"] = lambda value, name: type(value).__name__ == name
    return environment.get_template(template).generate(version=__version__, **values)


def render_page(template: str, **values: object) -> Iterator[str]:
    """The policy admits the page's own style and script, by hash, and nothing else."""
    style, script = ((_TEMPLATES / name).read_text("utf-8") for name in ("page.css", "page.js"))
    policy = (
        f"default-src 'none'; style-src '{_hash(style)}'; script-src '{_hash(script)}'; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    return render(template, style=Markup(style), script=Markup(script), policy=policy, **values)


def _hash(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
