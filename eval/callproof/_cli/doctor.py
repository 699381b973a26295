"""`callproof puppet` and `callproof doctor`."""

import shlex
import shutil
from pathlib import Path
from typing import Annotated

from callproof import errors
from callproof._cli import output
from callproof._cli.parameters import JsonFlag, option, switch, with_flags
from callproof._events import listener
from callproof._model.options import parse_options
from callproof._paths import cache_folder
from callproof._results.blocks import as_markdown
from callproof._text import count, write_text

_Suite = Annotated[str | None, option("S", "Checks of your own. Default: doctor.")]
_RUN_FLAGS = (
    *("base_url", "model", "api_key", "header", "backend", "categories", "scenarios"),
    *("context_size", "no_think", "extra_body", "timeout", "retries", "max_wait"),
)


def puppet(
    out: Annotated[Path, option("DIR", "Where to write it.")],
    markup: Annotated[str, option("NAME", "How it writes calls: hermes or qwen-xml.")] = "hermes",
    suite: _Suite = None,
    as_json: JsonFlag = False,
) -> None:
    """Write the scripted model that `doctor` needs."""
    from callproof._doctor.checks import open_checks, scripts_of
    from callproof._puppet import write_cued_puppet
    from callproof._puppet.markup import MARKUPS

    if markup not in MARKUPS:
        raise errors.InvalidInputError(
            f'No --markup "{markup}". Choose from: {", ".join(MARKUPS)}.'
        )
    out, checks = out.expanduser(), open_checks(suite)
    files = {
        "gguf": out / "puppet.gguf",
        "modelfile": out / "Modelfile",
        "folder": out / "puppet-hf",
    }
    if files["modelfile"].exists() and not files["gguf"].exists():
        raise errors.InvalidInputError(f"{out} has another model's Modelfile. Give another --out.")
    write_cued_puppet(out, scripts_of(checks, MARKUPS[markup]), MARKUPS[markup])
    if as_json:
        return output.print_json({"markup": markup} | {k: str(v) for k, v in files.items()})
    gguf, modelfile, folder = (shlex.quote(str(path)) for path in files.values())
    own = f" --suite {shlex.quote(suite)}" if suite else ""
    return output.say(
        f"Wrote a puppet for {count(len(checks), 'check')}. Serve it in one of these ways:\n"
        f"  {_llama_server()} --model {gguf} --ctx-size 4096 --port 8081\n"
        f"  ollama create puppet --file {modelfile}\n"
        f"  transformers serve {folder}\n"
        f"Then, with that server's URL: callproof doctor --base-url http://localhost:8081{own}"
    )


def _llama_server() -> str:
    """The demo's copy, if there is no other."""
    ours = cache_folder() / "llama.cpp" / "bin" / "llama-server"
    is_needed = ours.exists() and not shutil.which(ours.name)
    return shlex.quote(str(ours)) if is_needed else ours.name


@with_flags(*_RUN_FLAGS)
def doctor(
    api: Annotated[
        list[str] | None, option("NAME", "chat, messages or responses. Repeatable. Default: all.")
    ] = None,
    suite: _Suite = None,
    max_tokens: Annotated[int, option("N", "The longest reply.", least=16)] = 512,
    may_crash: Annotated[
        bool, switch("--may-crash", "Add checks that can crash a server.")
    ] = False,
    markdown: Annotated[Path | None, option("FILE", "Write the report as Markdown.")] = None,
    junit: Annotated[Path | None, option("FILE", "Write it as JUnit XML.")] = None,
    as_json: JsonFlag = False,
    **flags: object,
) -> None:
    """Test a server's tool calling, apart from any model's."""
    from callproof._doctor.visit import visit_server
    from callproof._doctor.words import verdict, visit_blocks, visit_json, visit_junit
    from callproof._wire.requests import WIRES, wire_named

    apis = list(dict.fromkeys(api or WIRES))
    for name in apis:
        wire_named(name)
    options = parse_options(flags | {"suite": suite, "max_tokens": max_tokens})
    visit = listener().wait_for(visit_server(options, apis, may_crash))
    if as_json:
        output.print_json(visit_json(visit))
    else:
        output.show_blocks(visit_blocks(visit, is_on_screen=True))
    if markdown:
        write_text(markdown, as_markdown(visit_blocks(visit)))
    if junit:
        write_text(junit, visit_junit(visit))
    if any(result.status == "broken" for result in visit.results):
        raise errors.CallproofError(verdict(visit), code=errors.CHECK_BROKEN)
