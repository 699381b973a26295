"""`callproof calib`."""

import hashlib
from pathlib import Path
from typing import Annotated

from callproof._cli import output
from callproof._cli.parameters import JsonFlag, argument, option
from callproof._text import count, write_text
from callproof.errors import InvalidInputError

_SOURCE_HELP = "A JSONL file, a folder or owner/repo[@revision]. By default the bundled text."
_TEMPLATE_HELP = (
    "Use a model's own template: a GGUF, a .jinja file, tokenizer_config.json, "
    "a model folder or a Hub repo."
)


def calib(
    out: Annotated[Path, option("FILE", "Where to write the text.")],
    source: Annotated[str, argument("[SOURCE]", _SOURCE_HELP)] = "calibration",
    dialect: Annotated[str | None, option("NAME", "Markup for calls. Default: hermes.")] = None,
    chat_template: Annotated[str | None, option("MODEL", _TEMPLATE_HELP)] = None,
    as_json: JsonFlag = False,
) -> None:
    """Write calibration text for llama-imatrix."""
    from callproof._calib.chat_template import load_template
    from callproof._calib.text import DEFAULT_DIALECT, in_dialect, in_template, load_samples

    if dialect and chat_template:
        raise InvalidInputError("Give --dialect or --chat-template, not both.")
    if out.is_dir():
        raise InvalidInputError(f"--out {out} is a folder; name a file.")
    if out.suffix.lower() in (".gguf", ".jinja", ".json", ".jsonl", ".parquet") and out.exists():
        raise InvalidInputError(f"--out {out} would be replaced by plain text; name a .txt file.")
    samples = load_samples(source)
    if chat_template:
        rendered = in_template(samples, load_template(chat_template))
    else:
        dialect = (dialect or DEFAULT_DIALECT).lower()
        rendered = in_dialect(samples, dialect)
    text = rendered.text
    write_text(out, text)
    for warning in rendered.warnings:
        output.warn(warning)
    if as_json:
        output.print_json(
            {
                "out": str(out),
                "dialect": dialect,
                "chat_template": chat_template,
                "rows": len(rendered.pieces),
                "left_out": rendered.left_out,
                "characters": len(text),
                "sha256": hashlib.sha256(text.encode()).hexdigest(),
            }
        )
        return
    form = f"the {dialect} dialect" if dialect else f"the template of {chat_template}"
    output.say(
        f"Wrote {out}: {count(len(rendered.pieces), 'row')}, {len(text):,} characters, in {form}."
    )
    output.tell(f"Next: llama-imatrix -m MODEL.gguf -f {out} -o imatrix.gguf --parse-special")
