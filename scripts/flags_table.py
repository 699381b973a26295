"""Write the tables of flags in the docs from the code. With --check, only compare."""

import sys
from pathlib import Path

from callproof._model.flags import Role, spelled
from callproof._model.options import FLAGS, flag_help, flags_of
from callproof._model.other_flags import ADVICE, ALIASES, SAMPLERS

DOCS = Path(__file__).resolve().parents[1] / "docs"
START, END = "<!-- scripts/flags_table.py writes from here -->", "<!-- to here -->"


def table() -> str:
    lines = []
    for role in Role:
        lines += ["", f"| {role.value} | Meaning |", "|---|---|"]
        for name in flags_of(role):
            usage = f"{spelled(name)} {FLAGS[name].metavar}".strip().replace("|", "\\|")
            lines.append(f"| `{usage}` | {flag_help(name)} |")
    return "\n".join(lines)


def other_flags_table() -> str:
    lines = ["", "| tool-eval-bench | Here |", "|---|---|"]
    for name, alias in ALIASES.items():
        lines.append(f"| `{spelled(name)}` | Taken as `{alias.means or spelled(alias.flag)}`. |")
    for name, (_, fields) in SAMPLERS.items():
        sent = " and ".join(f"`{field}`" for field in fields)
        lines.append(f"| `{spelled(name)}` | Added to `--extra-body` as {sent}. |")
    for names, advice in ADVICE.items():
        listed = ", ".join(f"`{name}`" for name in names.split())
        lines.append(f"| {listed} | Refused. {advice} |")
    return "\n".join(lines)


def main() -> None:
    for name, written in (("running.md", table()), ("tool-eval-bench.md", other_flags_table())):
        text = (DOCS / name).read_text("utf-8")
        current = f"{text.partition(START)[0]}{START}\n{written}\n\n{END}{text.partition(END)[2]}"
        if "--check" not in sys.argv:
            (DOCS / name).write_text(current, "utf-8")
        elif current != text:
            sys.exit(f"docs/{name} is out of date: run scripts/flags_table.py.")


if __name__ == "__main__":
    main()
