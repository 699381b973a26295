"""The pieces from which commands declare their parameters."""

import inspect
from collections.abc import Callable
from typing import Annotated, TypeVar

import typer

from callproof._model.flags import spelled, value_type
from callproof._model.options import FLAGS, Options, flag_help
from callproof._model.other_flags import ALIASES, SAMPLERS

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
        others = {name: alias.kind for name, alias in ALIASES.items() if alias.flag in names}
        others |= {name: kind for name, (kind, _) in SAMPLERS.items() if "seed" in names}
        added += map(_alias, others, others.values())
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
    return _optional(name, list[kind] if is_list else kind, declared)  # type: ignore[valid-type]


def _alias(name: str, kind: type) -> inspect.Parameter:
    return _optional(name, kind, typer.Option(spelled(name), hidden=True))


def _optional(name: str, kind: type, declared: object) -> inspect.Parameter:
    annotation = Annotated[kind | None, declared]  # type: ignore[valid-type]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
