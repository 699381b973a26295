"""The pieces from which commands declare their parameters."""

import inspect
from collections.abc import Callable
from typing import Annotated, TypeVar

import typer

from callproof._model.flags import spelled, value_type
from callproof._model.options import FLAGS, Options, flag_help

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]
_Command = TypeVar("_Command", bound=Callable[..., None])


def argument(metavar: str, help: str) -> object:
    return typer.Argument(metavar=metavar, help=help, show_default=False)


def option(metavar: str, help: str, least: int | None = None) -> object:
    return typer.Option(metavar=metavar, help=help, min=least)


def switch(name: str, help: str) -> object:
    """It is named, or Typer would add a --no-… to it."""
    return typer.Option(name, help=help)


def with_flags(*names: str) -> Callable[[_Command], _Command]:
    """Give a command these flags of `Options`. Those that the user names arrive in `**flags`."""

    def decorate(command: _Command) -> _Command:
        signature = inspect.signature(command)
        own = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
        own = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in own]
        added = [_parameter(name) for name in names if name not in signature.parameters]
        command.__signature__ = signature.replace(parameters=[*added, *own])  # type: ignore[attr-defined]
        return command

    return decorate


def _parameter(name: str) -> inspect.Parameter:
    """Its default is None, so that a resumed run can tell which flags were named."""
    kind, is_list = value_type(Options.__annotations__[name])
    if FLAGS[name].convert:  # which reads the text itself
        kind = str
    declared = typer.Option(
        spelled(name), metavar=FLAGS[name].metavar or None, help=flag_help(name)
    )
    annotation = Annotated[list[kind] | None if is_list else kind | None, declared]  # type: ignore[valid-type]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
