"""`callproof ladder`."""

import time
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Annotated

from callproof import api
from callproof._cli import output
from callproof._cli.cards import say_card
from callproof._cli.parameters import JsonFlag, argument, option, switch, with_flags
from callproof._cli.terminal import Terminal
from callproof._events import listening, warn
from callproof._model.flags import Role
from callproof._model.options import flags_of, parse_options
from callproof._text import write_text

_RUN_FLAGS = (
    *flags_of(Role.CASES, Role.SELECTION),
    *("trials", "temperature", "max_tokens", "seed", "top_p", "no_think", "no_evidence"),
    *("api", "extra_body", "system_prompt", "timeout"),
)
_DEFAULTS = {"suite": "calls", "max_tokens": 512, "timeout": 900.0}
_CASES_PER_LINE, _SECONDS_PER_LINE = 20, 15  # whichever comes first


@with_flags(*_RUN_FLAGS)
def ladder(
    names: Annotated[list[str], argument("FILE… | FOLDER | owner/repo", "GGUF models.")],
    suite: Annotated[str | None, option("S", "As for `run`. Default: calls.")] = None,
    max_tokens: Annotated[int | None, option("N", "The longest reply. Default: 512.")] = None,
    timeout: Annotated[float | None, option("F", "Seconds for a request. Default: 900.")] = None,
    baseline: Annotated[str | None, option("FILE", "The reference. Default: the largest.")] = None,
    margin: Annotated[float, option("N", "The loss in points that still holds.")] = 5.0,
    whole: Annotated[bool, switch("--whole", "Never stop a rung early, as for a card.")] = False,
    order_seed: Annotated[int, option("N", "For the order in which cases are drawn.")] = 0,
    server_args: Annotated[str, option("TEXT", 'For llama-server, as in "-ctk q8_0".')] = "",
    chat_template: Annotated[str | None, option("FILE", "In place of the files' own.")] = None,
    context: Annotated[int, option("N", "The server's context.", least=512)] = 8192,
    threads: Annotated[int | None, option("N", "CPU threads for llama-server.", least=1)] = None,
    svg: Annotated[Path | None, option("FILE", "Write the chart, for a model card.")] = None,
    readme: Annotated[Path | None, option("PATH", "Merge the results into this card.")] = None,
    repo: Annotated[str | None, option("MODEL", "Merge them into this model repo's card.")] = None,
    create_pr: Annotated[bool, switch("--create-pr", "With --repo, open a pull request.")] = False,
    transcripts: Annotated[str | None, option("REPO", "Publish the runs in this dataset.")] = None,
    private: Annotated[bool, switch("--private", "Make the transcripts' repo private.")] = False,
    public: Annotated[bool, switch("--public", "Make the transcripts' repo public.")] = False,
    as_json: JsonFlag = False,
    **flags: object,
) -> None:
    """Serve and run each quantization, and name the smallest that is safe to ship."""
    from callproof._cards.publish import Destination
    from callproof._ladder.climb import Ladder, Plan
    from callproof._ladder.files import model_files, with_baseline
    from callproof._ladder.server_flags import ServerFlags
    from callproof._report.rung_words import ladder_blocks, ladder_svg
    from callproof._report.rungs import checked_margin
    from callproof._results.summary import scope_of

    own = {"suite": suite, "max_tokens": max_tokens, "timeout": timeout}
    flags |= {name: _DEFAULTS[name] if value is None else value for name, value in own.items()}
    card = Destination(
        readme=readme and readme.expanduser(),
        repo=repo,
        create_pr=create_pr,
        transcripts=transcripts,
        private=private,
        public=public,
        table=bool(readme or repo),
    )
    card.check()  # now, and not after an hour of runs
    is_published = bool(readme or repo or transcripts)
    plan = Plan(
        options=parse_options(flags),
        server=ServerFlags(
            text=server_args, template=chat_template, context=context, threads=threads
        ),
        margin=checked_margin(margin),
        order_seed=order_seed,
        is_whole=whole or is_published,
    )
    with closing(_LadderTerminal()) as terminal, listening(terminal):
        files, top = model_files(names), None
        if baseline:
            files, top = with_baseline(files, baseline)
        climbed = Ladder(plan, files)
        result = climbed.climb(top)
    runs = climbed.whole_runs
    for warning in result["warnings"]:
        warn(warning)
    if svg:
        write_text(svg, ladder_svg(result, scope_of(runs[0], ", ")))
    if not as_json:
        output.show_blocks(ladder_blocks(result))
    if svg and not as_json:
        output.say(f"Wrote {svg}. To show it on a card, put it beside that and link it.")
    if is_published:
        folders = [run.folder for run in runs]
        result["card"] = api.card(*folders, baseline=folders[0], **vars(card))
        if not as_json:
            say_card(result["card"])
    if as_json:
        output.print_json(result)


class _LadderTerminal(Terminal):
    """Without a bar, it gives a line now and then in place of one for each case."""

    def __init__(self) -> None:
        super().__init__()
        self._told: set[object] = set()
        self._next_line = 0.0

    def event(self, name: str, details: Mapping[str, object]) -> None:
        if name == "demo_step":  # one that holds for every file is told once
            if details["message"] in self._told:
                return None
            self._told.add(details["message"])
        if name == "scenario_result" and not self.has_bar:
            return output.event(name, **details)
        super().event(name, details)
        if name == "rung_progress" and not self.has_bar:
            done, minutes = int(str(details["done"])), float(str(details["seconds_left"])) / 60
            if done % _CASES_PER_LINE == 0 or time.monotonic() > self._next_line:
                self._next_line = time.monotonic() + _SECONDS_PER_LINE
                output.tell(
                    f"  {done}/{details['total']}, at most {minutes:.1f} min left of this file"
                )
        return None

    def resumable(self, command: str) -> None:
        self._resume_hint = " The same command goes on from here."
