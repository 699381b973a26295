"""A run as a dataset that anyone can load, and that dataset as a run again."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

import pyarrow as pa
from typing_extensions import TypedDict

from callproof._cards.claims import Claim
from callproof._cards.privacy import Scrubber
from callproof._cards.verify_run import verify_run
from callproof._cards.yaml_edit import dump_yaml
from callproof._data.files import FileSet, text_of
from callproof._data.parquet import read_parquet, write_parquet
from callproof._json_data import brief, dumps_line
from callproof._kinds import kind_of
from callproof._model.case import Pin
from callproof._model.parsing import parse
from callproof._model.records import SIDES, Record
from callproof._model.settings import read_settings
from callproof._play.episode import job_in
from callproof._play.replay import Replayer, ReplayError, without_waiting
from callproof._release.dataset_card import render_card
from callproof._results.folder import CASES, SETTINGS, Run
from callproof._results.journal import stored_object
from callproof._text import without_surrogates, write_text
from callproof.errors import InvalidInputError

_FORMAT = 1
RUN_ID = re.compile(r"\d{8}-\d{6}-[0-9a-f]{6}", re.ASCII)
CARD_MARK = "<!-- callproof transcripts -->"
_ROWS = "transcripts.parquet"
_MAX_UNPACKED_BYTES = 20_000_000_000
_TEXT, _NUMBER = pa.string(), pa.int64()
_COLUMNS = {
    "name": (_TEXT, "The case."),
    "status": (_TEXT, "pass, partial or fail, from the calls that a client receives."),
    "summary": (_TEXT, "Why the case got its status."),
    "shim_status": (_TEXT, "The status when calls left as markup in the text count too."),
    "dataset": (_TEXT, "The dataset that the case is from."),
    "category": (_TEXT, "The case's category."),
    "trial": (_NUMBER, "From 0."),
    "points": (_NUMBER, "2, 1 or 0, for the status."),
    "shim_points": (_NUMBER, "The same, for the shim's status."),
    "case": (_TEXT, "JSON text: the case as it was graded."),
    "grades": (_TEXT, "JSON text: both grades in full, and the timings."),
    "exchanges": (_TEXT, "JSON text: each request with its reply."),
    "task": (_TEXT, "JSON text, for a judged task: its tools' results and the judge's exchanges."),
}


class _Row(TypedDict):
    """The columns from which a run is rebuilt. The others repeat them for a reader."""

    case: str
    grades: str
    exchanges: str
    task: str | None


def _paths_of(run_id: str) -> tuple[str, str]:
    """A run's settings and its rows, inside a transcripts repo."""
    if not RUN_ID.fullmatch(run_id):
        raise InvalidInputError(f"{brief(run_id)} is not a run id.")
    return f"runs/{run_id}/{SETTINGS}", f"runs/{run_id}/{_ROWS}"


def runs_among(files: Iterable[str]) -> list[str]:
    found = (re.fullmatch(rf"runs/({RUN_ID.pattern})/{SETTINGS}", path) for path in files)
    return sorted(match[1] for match in found if match)


def write_transcripts(run: Run, folder: Path) -> list[str]:
    """Write the run's files under `folder`, and return their paths there."""
    if problems := verify_run(run, pins=False).problems:
        raise InvalidInputError(
            f"Run {run.id} does not verify, so it is not published. {problems[0]}"
        )
    scrubber = Scrubber(run)
    settings = {"transcripts_format": _FORMAT, **scrubber.settings.stored()}
    settings_path, rows_path = _paths_of(run.id)
    write_text(folder / settings_path, json.dumps(settings, indent=2) + "\n")
    types = {name: kind for name, (kind, _) in _COLUMNS.items()}
    write_parquet(folder / rows_path, types, _public_rows(run, scrubber))
    return [settings_path, rows_path]


def _public_rows(run: Run, scrubber: Scrubber) -> Iterator[dict[str, object]]:
    """Each record is graded again after scrubbing, so that what is published verifies."""
    replayer = Replayer(scrubber.settings, kind_of(run))
    for dataset, case, records in run.by_case(transcripts=True):
        for record in records:
            job = job_in(scrubber.settings, record.index, case, record.trial)
            try:
                public = without_waiting(
                    replayer.replay(job, scrubber.transcript(record.transcript, case))
                )
            except ReplayError:
                public = None
            if not public or any(public.on(s).points != record.on(s).points for s in SIDES):
                raise InvalidInputError(
                    f"{case.name}: its transcript names a private address or path, and would be "
                    "graded differently without it. Publish the card without --transcripts."
                )
            task = public.transcript.stored()
            exchanges = task.pop("exchanges")
            yield _plain_columns(dataset, public) | {
                "case": case.scored_json,
                "grades": dumps_line(public.stored_grades()),
                "exchanges": dumps_line(exchanges),
                "task": dumps_line(task) if task else None,
            }


def _plain_columns(dataset: Pin, record: Record) -> dict[str, object]:
    return {
        "dataset": dataset.id,
        "name": record.name,
        "category": record.category,
        "trial": record.trial,
        "status": record.raw.status,
        "points": record.raw.points,
        "shim_status": record.shim.status,
        "shim_points": record.shim.points,
        "summary": without_surrogates(record.raw.summary),
    }


def transcripts_card(repo: str, claims: list[Claim], files: Iterable[str]) -> str:
    """Each run among the repo's `files` is a config. The one being published is the default."""
    run_id = str(claims[0].run_id)
    runs = sorted({*runs_among(files), run_id})
    configs = [
        {"config_name": name}
        | ({"default": True} if name == run_id else {})
        | {"data_files": [{"split": "test", "path": _paths_of(name)[1]}]}
        for name in runs
    ]
    front = {"tags": ["callproof", "evaluation", "transcripts"], "configs": configs}
    return render_card(
        "transcripts.md",
        front_matter=dump_yaml(front).strip(),
        mark=CARD_MARK,
        repo=repo,
        run_id=run_id,
        claims=claims,
        others=len(runs) - 1,
        columns=[(name, meaning) for name, (_, meaning) in _COLUMNS.items()],
    )


@contextmanager
def downloaded_run(repo: FileSet, run_id: str) -> Iterator[Run]:
    """Published transcripts as a run folder, for `verify_run`. It checks what that cannot see."""
    settings_path, rows_path = _paths_of(run_id)
    settings, origin = text_of(repo, settings_path), f"{repo.name}/{settings_path}"
    stored = stored_object(settings, origin)
    if (found := stored.get("transcripts_format")) != _FORMAT:
        raise InvalidInputError(
            f"{origin}: this callproof reads transcripts format {_FORMAT}, not {brief(found)}; "
            "upgrade callproof"
        )
    read_settings(stored, origin)  # so that an error names the repo, and not our copy
    with TemporaryDirectory(prefix="callproof-") as folder, repo.open(rows_path) as file:
        write_text(Path(folder, SETTINGS), settings)
        run = Run(Path(folder))
        _unpack(file, f"{repo.name}/{rows_path}", run)
        yield run


def _unpack(file: BinaryIO, origin: str, run: Run) -> None:
    datasets = (pin for pin in run.datasets for _ in range(pin.cases))
    due, rows = run.size * run.trials, 0
    with (run.folder / CASES).open("wb") as cases, run.journal.path.open("wb") as results:
        for place, columns in read_parquet(file, origin):
            row = parse(_Row, columns, f"{place}: ")
            record = _record_in(row, place)
            if rows >= due or (record.index, record.trial) != divmod(rows, run.trials):
                raise InvalidInputError(f"{place}: a row before this one is dropped or repeated.")
            if not record.trial:
                case, dataset = row["case"], next(datasets)
                cases.write(dumps_line(stored_object(case, place)).encode() + b"\n")
            for name, value in (_plain_columns(dataset, record) | {"case": case}).items():
                if (said := columns.get(name)) != value:
                    raise InvalidInputError(
                        f"{place}: {name} is {brief(said)}, but was graded as {brief(value)}."
                    )
            results.write(dumps_line(record.stored()).encode() + b"\n")
            if cases.tell() + results.tell() > _MAX_UNPACKED_BYTES:
                raise InvalidInputError(f"{origin} is over the limit of 20 GB, unpacked.")
            rows += 1
    if rows != due:
        raise InvalidInputError(f"{origin} has {rows:,} rows, and the run had {due:,}.")


def _record_in(row: _Row, place: str) -> Record:
    parts = (row["task"] or "{}", f'{{"exchanges": {row["exchanges"]}}}', row["grades"])
    task, exchanges, grades = (stored_object(part, place) for part in parts)
    return parse(Record, grades | {"transcript": task | exchanges}, f"{place}: damaged: ")
