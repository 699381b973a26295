"""Arguments in, exit code out."""

import gc
import importlib
import logging
import os
import sys
import warnings
from itertools import takewhile
from pathlib import Path
from typing import NoReturn

import typer

from callproof import __version__, errors
from callproof._cli import output
from callproof._cli.terminal import Terminal
from callproof._events import listening
from callproof._model.flags import spelled
from callproof._model.options import FLAGS
from callproof._model.other_flags import advice_on
from callproof._text import suggestion

# Command → "module:function" in this package. Only the one that is named gets imported.
COMMANDS = {
    "run": "run:run",
    "demo": "demo:demo",
    "ladder": "ladder:ladder",
    "doctor": "doctor:doctor",
    "puppet": "doctor:puppet",
    "check": "datasets:check",
    "play": "play:play",
    "build": "datasets:build",
    "push": "datasets:push",
    "card": "cards:card",
    "reproduce": "reproduce:reproduce",
    "verify": "cards:verify",
    "show": "show:show",
    "compare": "reports:compare",
    "report": "reports:report",
    "history": "history:history",
    "calib": "calib:calib",
    "import": "importing:import_cases",
    "judge": "judge:judge",
    "shim": "shim:shim",
    "check-judge": "judge:check_judge",
}
_LIST_FLAGS = [spelled(name) for name, flag in FLAGS.items() if flag.metavar.endswith("...")]
_INTERRUPTED = 130


class _Warnings(logging.Handler):
    """What lower layers and libraries log must not break the JSONL on stderr."""

    def emit(self, record: logging.LogRecord) -> None:
        output.warn(record.getMessage())


def main() -> NoReturn:
    arguments = sys.argv[1:]
    output.json_mode = any(a.split("=")[0] in ("--json", "--json-file") for a in arguments)
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # closed, as by `>&-`
            setattr(sys, name, Path(os.devnull).open("w", encoding="utf-8"))  # noqa: SIM115
        getattr(sys, name).reconfigure(errors="backslashreplace")
    if output.json_mode:
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
        os.environ.setdefault("HF_DATASETS_DISABLE_PROGRESS_BARS", "1")
        os.environ.setdefault("HF_HUB_VERBOSITY", "error")
        warnings.showwarning = lambda message, *_, **__: output.warn(str(message))
    if not any(isinstance(handler, _Warnings) for handler in logging.root.handlers):
        logging.root.addHandler(_Warnings(logging.WARNING))
    gc.set_threshold(20_000)  # imports and parsed JSON make many objects, and almost no cycles
    with listening(Terminal()):
        sys.exit(_guarded(arguments))


def _guarded(arguments: list[str]) -> int:
    try:
        try:
            return _dispatch(arguments)
        finally:
            sys.stdout.flush()  # so that a reader who has left shows here, and not at exit
    except errors.CallproofError as error:
        output.report_error(error.code, str(error))
        return error.exit_code
    except typer.TyperException as error:
        message = error.format_message()
        if _may_quote_a_header(message, arguments):
            message = 'Too many arguments. Quote each header: --header "Name: Value".'
        is_run = arguments[0] == "run" or arguments[0] not in COMMANDS
        advice = advice_on(getattr(error, "option_name", "")) if is_run else None
        output.report_error(errors.INVALID_INPUT, advice or f"{message} See --help.")
    except (KeyboardInterrupt, typer.Abort):
        output.report_error(errors.RUNTIME_ERROR, "Interrupted.")
        return _INTERRUPTED
    except BrokenPipeError:  # such as `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        output.report_error(
            errors.RUNTIME_ERROR, output.limit_advice(error) or f"{place}{error.strerror or error}"
        )
    except Exception as error:
        if os.environ.get("CALLPROOF_DEBUG"):
            raise
        message = f"{type(error).__name__}: {error} (CALLPROOF_DEBUG=1 shows the traceback)"
        output.report_error(errors.RUNTIME_ERROR, message)
    return 1


def _may_quote_a_header(message: str, arguments: list[str]) -> bool:
    """The shell splits a header that is not in quotes, and an error might then show the key."""
    starts = [at for at, argument in enumerate(arguments) if argument.startswith("--header")]
    following = (takewhile(lambda a: not a.startswith("--"), arguments[at + 1 :]) for at in starts)
    return any(word in message for words in following for word in words)


def _dispatch(arguments: list[str]) -> int:
    first = arguments[0] if arguments else ""
    if first == "--version":
        output.say(f"callproof {__version__}")
        return 0
    if first in ("--help", "-h"):
        names = list(COMMANDS)
    elif first in COMMANDS:
        names = [first]
    elif first and not first.startswith("-"):
        unknown = f'No command "{first}"{suggestion(first, COMMANDS)}.'
        raise errors.InvalidInputError(advice_on(first) or unknown)
    else:
        names, arguments = ["run"], ["run", *arguments]
    command = typer.main.get_command(app_of(names))
    code = command.main(repeat_list_flags(arguments), "callproof", standalone_mode=False)
    return code if isinstance(code, int) else 0


def app_of(names: list[str]) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )

    @app.callback()
    def callproof() -> None:
        """Tool-call pass rates that a stranger can check.

        With no command, `run` is meant: `callproof run --help` lists its flags.
        """

    for name in names:
        module, function = COMMANDS[name].split(":")
        app.command(name)(getattr(importlib.import_module(f"callproof._cli.{module}"), function))
    return app


def repeat_list_flags(arguments: list[str]) -> list[str]:
    """Typer cannot read `--categories A B`, so write it as `--categories A --categories B`."""
    result: list[str] = []
    flag = None
    for argument in arguments:
        if argument.startswith("-"):
            flag = name if (name := argument.split("=")[0]) in _LIST_FLAGS else None
        elif flag and result[-1] != flag:
            result.append(flag)
        result.append(argument)
    return result
