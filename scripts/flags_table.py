"""Write the table of flags in docs/running.md from `Options`. With --check, only compare."""

import sys
from pathlib import Path

from callproof._model.flags import Role, spelled
from callproof._model.options import FLAGS, flag_help, flags_of

PAGE = Path(__file__).resolve().parents[1] / "docs" / "running.md"
START, END = "<!-- scripts/flags_table.py writes from here -->", "<!-- to here -->"


def table() -> str:
    lines = []
    for role in Role:
        lines += ["", f"| {role.value} | Meaning |", "|---|---|"]
        for name in flags_of(role):
            usage = f"{spelled(name)} {FLAGS[name].metavar}".strip().replace("|", "\\|")
            lines.append(f"| `{usage}` | {flag_help(name)} |")
    return "\n".join(lines)


def main() -> None:
    text = PAGE.read_text("utf-8")
    current = f"{text.partition(START)[0]}{START}\n{table()}\n\n{END}{text.partition(END)[2]}"
    if "--check" not in sys.argv:
        PAGE.write_text(current, "utf-8")
    elif current != text:
        sys.exit("docs/running.md is out of date: run scripts/flags_table.py.")


if __name__ == "__main__":
    main()
