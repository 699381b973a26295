"""A run's envelope and summary, written into its folder."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from callproof import errors
from callproof._kinds.kind import Kind
from callproof._model.envelope import Envelope
from callproof._results.blocks import Block, Text, as_markdown
from callproof._results.envelope import write_envelope
from callproof._results.figures import likely_fixes, speed_table
from callproof._results.folder import ENVELOPE, SUMMARY, Run
from callproof._results.headline import headline
from callproof._results.summary import IN_FILE, Extent, remarks_on, scope_of
from callproof._text import replacing, write_text


@dataclass(frozen=True)
class Finished:
    run: Run
    envelope: Envelope  # without the result of each case
    error: errors.EndpointError | None = None  # why the run is incomplete
    resume_command: str = ""
    then: "Finished | None" = None  # the benchmarks that --gsm8k and its like ran after it

    def followed_by(self, then: "Finished") -> "Finished":
        self.envelope["benchmarks"] = then.envelope["benchmarks"]
        self.envelope["benchmarks_run_id"] = then.run.id
        return replace(self, then=then, error=then.error, resume_command=then.resume_command)

    def copy_to(self, folder: Path) -> None:
        for name in (ENVELOPE, SUMMARY):
            shutil.copyfile(self.run.folder / name, folder / f"{self.run.id}{Path(name).suffix}")

    def raise_if_incomplete(self) -> None:
        if self.error:
            message = f"{str(self.error).rstrip('.')}. To finish the run: {self.resume_command}"
            raise errors.EndpointError(self.error.code, message)


def summary_of(
    run: Run, kind: Kind, envelope: Envelope, extent: Extent = IN_FILE
) -> Iterator[Block]:
    yield Text(f"{run.settings.label or run.setup.model} on {scope_of(run, ': ')}", "title")
    if envelope["unanswered"] == run.size * run.trials:
        yield Text("Incomplete: no case got a grade, so there is no score.", "alert")
        return
    yield Text(" ".join(headline(envelope)))
    yield from remarks_on(envelope)
    if run.settings.ladder_key and not envelope["complete"]:
        yield Text(
            "It is part of a ladder, which may have stopped it early. `--whole` finishes it."
        )
    yield from kind.summary(run, envelope, extent)
    if filler := run.setup.filler:
        share = filler.tokens / filler.context_size
        yield Text(f"Filler took {filler.tokens:,} tokens, {share:.0%} of the context.")
    if "perf" in envelope:
        yield speed_table(envelope["perf"])
    yield likely_fixes(envelope)


def write_result(run: Run, kind: Kind) -> Envelope:
    envelope = kind.envelope(run)
    with replacing(run.folder / ENVELOPE) as file:
        write_envelope(envelope, run, file)
    write_text(run.folder / SUMMARY, as_markdown(summary_of(run, kind, envelope)))
    return envelope
