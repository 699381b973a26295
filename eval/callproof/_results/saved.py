"""A run of which only the envelope is at hand, as `--json-file` wrote it."""

from collections.abc import Mapping
from pathlib import Path

from typing_extensions import TypedDict

from callproof._json_data import Object
from callproof._model.case import Pin
from callproof._model.envelope import ScenarioResult
from callproof._model.parsing import parse
from callproof._model.records import FULL_POINTS, Grade, Record
from callproof._results.envelope import SCHEMA_VERSION
from callproof._results.evidence import RETRIED
from callproof._results.folder import Run, RunFacts, find_run, open_run
from callproof._results.journal import stored_object
from callproof._text import read_text
from callproof.errors import InvalidInputError

_MAX_SIZE = 500_000_000


class _Scores(TypedDict):
    scenario_results: list[ScenarioResult]


class _Baseline(TypedDict):
    final_score: int


class _Saved(TypedDict):
    """What every release's envelope has."""

    safety_warnings: list[str]
    baseline: _Baseline | None
    scores: _Scores


class SavedRun(RunFacts):
    def __init__(self, envelope: Object, origin: str) -> None:
        if "runs" in envelope:
            raise InvalidInputError(f"{origin}: it holds several runs; save one for each model")
        if "callproof_version" not in envelope or envelope.get("schema_version") != SCHEMA_VERSION:
            raise InvalidInputError(f"{origin}: not an envelope that `--json-file` wrote")
        retried = envelope.get("why_not_publishable") == RETRIED
        super().__init__(envelope | {"format": 1, "retried_failed": retried}, origin)
        self._saved = parse(_Saved, envelope, f"{origin}: damaged: ")
        self._results = self._saved["scores"]["scenario_results"]
        self.idle_score = (self._saved["baseline"] or {"final_score": 0})["final_score"]
        points = {n for r in self._results for n in (r["points"], r["shim_points"])}
        if not points <= set(range(FULL_POINTS + 1)):
            raise InvalidInputError(f"{origin}: damaged: a result has impossible points")
        names = {result["scenario_id"] for result in self._results}
        if (len(names), len(self._results)) != (self.size, self.size * self.trials):
            raise InvalidInputError(f"{origin}: damaged: it lacks one result for each case")

    def by_case(self) -> list[tuple[Pin, str, list[Record]]]:
        """Each case's dataset, digest and trials. An older envelope has no digests."""
        pins = (pin for pin in self.datasets for _ in range(pin.cases))
        found = []
        for index, pin in enumerate(pins):
            own = self._results[index * self.trials : (index + 1) * self.trials]
            digest = own[0].get("digest", pin.digest)
            found.append((pin, digest, [self._record(index, result) for result in own]))
        return found

    def _record(self, index: int, result: ScenarioResult) -> Record:
        name = result["scenario_id"]
        # An older envelope tells an unsafe outcome only by its warning.
        warned = "unsafe" not in result and any(
            line.startswith(f"{name} (") for line in self._saved["safety_warnings"]
        )
        raw = (result["status"], result["points"], result["summary"], result["cause"])
        shim = (result["shim_status"], result["shim_points"], result["shim_summary"])
        return Record(
            index=index,
            name=name,
            family=result.get("family", name.partition("/")[0]),
            category=result["category"],
            difficulty=None,
            trial=result["trial"],
            raw=Grade(*raw, result.get("unsafe", warned)),
            shim=Grade(*shim, result["shim_cause"], result.get("shim_unsafe", warned)),
            usage=result.get("usage"),
            well_formed=result.get("well_formed"),
        )


def open_whole_run(name: str) -> Run:
    """With its transcripts, so an envelope only names the run's folder."""
    run = open_any_run(name, {})
    if isinstance(run, SavedRun) and not find_run(run.id):
        raise InvalidInputError(
            f"{name} holds no transcripts, and its run, {run.id}, is not on this machine. "
            "`callproof compare` needs only the file."
        )
    return open_run(run.id) if isinstance(run, SavedRun) else run


def open_any_run(name: str, envelope: Mapping[str, object]) -> Run | SavedRun:
    """`envelope` is the one that `name` was taken from, or empty."""
    if "scores" in envelope and not find_run(name):
        return SavedRun(dict(envelope), f"The envelope of {name}")
    path = Path(name).expanduser()
    if name != "latest" and not find_run(name) and (path.is_file() or path.suffix == ".json"):
        return SavedRun(stored_object(read_text(path, _MAX_SIZE), f"{path}:1"), f"{path}:1")
    return open_run(name)
