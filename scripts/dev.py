"""Set up `.venv` from the lock file, then do one job. Needs only Python 3.11 or later.

python scripts/dev.py demo [FLAGS]   run `callproof demo`
python scripts/dev.py test [ARGS]    run pytest
python scripts/dev.py lint           run ruff and mypy
python scripts/dev.py lowest         test with the lowest version of each dependency
python scripts/dev.py lock           bring the lock file in line with pyproject.toml
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
LOCK = ROOT / "requirements.lock"
LOWEST = ROOT / ".venv-lowest"
# Between them, these use every dependency but LiteLLM.
LOWEST_TESTS = "api calib cards data demo hub run suites tasks wire".split()  # noqa: SIM905


def call(program: str, *arguments: str | Path, folder: Path | None = ROOT) -> None:
    child = subprocess.Popen([PROGRAMS / program, *arguments], cwd=folder)
    while child.returncode is None:
        try:
            child.wait()
        except KeyboardInterrupt:  # the child has had it too, and is cleaning up
            continue
    if child.returncode:
        sys.exit(child.returncode)


def install(*, for_tests: bool) -> None:
    """Install the locked versions, unless that is done already."""
    inputs = LOCK.read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    stamps = [VENV / f"{kind}-{hashlib.sha256(inputs).hexdigest()[:16]}" for kind in ("dev", "run")]
    if stamps[0].exists() or (stamps[1].exists() and not for_tests):
        return
    print(f"Installing into {VENV}", file=sys.stderr, flush=True)
    if not any(PROGRAMS.glob("pip*")):
        venv.create(VENV, with_pip=True)
    call("python", "-m", "pip", "install", "--quiet", "--constraint", LOCK, "uv")
    wanted = ["--editable", ".[mcp,ray]", "--group", "dev"] if for_tests else ["--editable", "."]
    call("uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", VENV,
         "--constraint", LOCK.name, *wanted)  # fmt: skip
    stamps[0 if for_tests else 1].touch()


def test_lowest() -> None:
    """So that the floors in pyproject.toml are true."""
    call("uv", "venv", "--quiet", "--clear", "--python", sys.executable, LOWEST)
    install = ["uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", str(LOWEST)]
    call(*install, "--resolution=lowest-direct", "--editable", ".[mcp,ray]")
    call(*install, "--constraint", LOCK.name, "click", "hypothesis", "pytest", "pytest-xdist")
    python = LOWEST / PROGRAMS.name / "python"
    folders = [f"tests/{name}" for name in LOWEST_TESTS]
    # How many bytes of a file are fetched is a figure of the locked pyarrow. The rate limit
    # and the forged fields take minutes, and need no dependency that the other tests leave out.
    slow = "few_of_the_bytes or four_requests or every_field or passing_faults"
    chosen = ["-m", "not real and not official", "-k", f"not ({slow})"]
    call(str(python), "-m", "pytest", "--numprocesses=2", *chosen, *folders)


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("callproof needs Python 3.11 or later.")
    job, arguments = sys.argv[1] if sys.argv[1:] else "", sys.argv[2:]
    if job not in ("demo", "test", "lint", "lowest", "lock"):
        sys.exit(__doc__)
    install(for_tests=job in ("test", "lint"))
    if job == "demo":
        call("callproof", "demo", *arguments, folder=None)
    elif job == "test":
        call("python", "-m", "pytest", "--numprocesses=2", "--dist=loadfile", *arguments)
    elif job == "lowest":
        test_lowest()
    elif job == "lint":
        call("ruff", "check")
        call("ruff", "format", "--check")
        call("mypy")
    else:
        call("uv", "pip", "compile", "--quiet", "--universal", "--python-version=3.11",
             "--no-header", "--no-annotate", "--extra=mcp", "--extra=ray", "--group=dev",
             "pyproject.toml", "--output-file", LOCK.name, *arguments)  # fmt: skip


if __name__ == "__main__":
    main()
