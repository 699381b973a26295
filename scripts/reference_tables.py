"""Write the docs' reference tables from the code. With --check, only compare."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import typer

from callproof._cli.app import COMMANDS, app_of
from callproof._model.case import CATEGORIES
from callproof._model.causes import DEPLOYMENT_CAUSES, FIXES, MODEL_CAUSES, UNKNOWN_CAUSES
from callproof._model.flags import Role, spelled
from callproof._model.options import FLAGS, flags_of
from callproof._model.other_flags import ADVICE, ALIASES, SAMPLERS

DOCS = Path(__file__).resolve().parents[1] / "docs"
START, END = "<!-- scripts/reference_tables.py writes from here -->", "<!-- to here -->"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    escaped = ([cell.replace("|", "\\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in escaped)


def parameter_rows(command: Any) -> dict[str, tuple[str, str]]:
    """By name, as `--help` lists them."""
    rows = {}
    for own in command.params:
        is_option = own.param_type_name == "option"
        usage = f"{own.opts[0] if is_option else ''} {own.metavar or ''}".strip()
        if not own.hidden and own.name != "as_json":
            default = f" Default: {own.default}." if own.default and own.default is not True else ""
            rows[own.name] = (f"`{usage}`", f"{own.help or ''}{default}")
    return rows


def command_parts() -> Iterator[str]:
    commands: Any = typer.main.get_command(app_of(list(COMMANDS)))
    jobs = {name: commands.commands[name].help.partition("\n\n")[0] for name in COMMANDS}
    yield "## Commands"
    yield table(("Command", "What it does"), ((f"[`{n}`](#{n})", job) for n, job in jobs.items()))
    for name in COMMANDS:
        rows = parameter_rows(commands.commands[name])
        yield f"### {name}"
        if name == "run":
            yield from (
                table((role.value, "Meaning"), map(rows.__getitem__, flags_of(role)))
                for role in Role
            )
            yield table(
                ("Command line only", "Meaning"), (r for n, r in rows.items() if n not in FLAGS)
            )
        else:
            yield table(("Argument or flag", "Meaning"), rows.values())


def cause_parts() -> Iterator[str]:
    yield "## Causes"
    yield "A cause is the reason for a lost point. [This page](blame.md) says how one is chosen."
    yield table(("The model's", "Shown as"), ((f"`{c}`", w) for c, w in MODEL_CAUSES.items()))
    for whose, causes in (("The server's", DEPLOYMENT_CAUSES), ("Unknown", UNKNOWN_CAUSES)):
        rows = ((f"`{cause}`", words, FIXES.get(cause, "")) for cause, words in causes.items())
        yield table((whose, "Shown as", "Likely fix"), rows)


def reference() -> str:
    categories = table(("Letter", "What it tests"), CATEGORIES.items())
    return "\n" + "\n\n".join([*command_parts(), *cause_parts(), "## Categories", categories])


def other_flags_table() -> str:
    rows = []
    for name, alias in ALIASES.items():
        rows.append((f"`{spelled(name)}`", f"Taken as `{alias.means or spelled(alias.flag)}`."))
    for name, (_, fields) in SAMPLERS.items():
        sent = " and ".join(f"`{field}`" for field in fields)
        rows.append((f"`{spelled(name)}`", f"Added to `--extra-body` as {sent}."))
    for names, advice in ADVICE.items():
        listed = ", ".join(f"`{name}`" for name in names.split())
        rows.append((listed, f"Refused. {advice}"))
    return "\n" + table(("tool-eval-bench", "Here"), rows)


def main() -> None:
    for name, written in (
        ("reference.md", reference()),
        ("tool-eval-bench.md", other_flags_table()),
    ):
        text = (DOCS / name).read_text("utf-8")
        current = f"{text.partition(START)[0]}{START}\n{written}\n\n{END}{text.partition(END)[2]}"
        if "--check" not in sys.argv:
            (DOCS / name).write_text(current, "utf-8")
        elif current != text:
            sys.exit(f"docs/{name} is out of date: run scripts/reference_tables.py.")


if __name__ == "__main__":
    main()
