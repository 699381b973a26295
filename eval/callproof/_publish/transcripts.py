"""A run as a dataset that anyone can load, and that dataset as a run again."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa

from callproof._data.parquet import read_parquet, write_parquet
from callproof._json import Object, brief, dumps_line
from callproof._publish import yaml_edit
from callproof._publish.claims import Claim
from callproof._publish.dataset_card import render
from callproof._publish.privacy import Scrubber
from callproof._publish.replay import Mismatch, Replayer
from callproof._publish.verify import verify_run
from callproof._results.records import SIDES
from callproof._results.store import CASES, RESULTS, SETTINGS, Run
from callproof._text import without_surrogates, write_text
from callproof.errors import InvalidInputError

FORMAT = 1
RUN_ID = re.compile(r"\d{8}-\d{6}-[0-9a-f]{6}", re.ASCII)
CARD_MARK = "<!-- callproof transcripts -->"
_ROWS = "transcripts.parquet"
_MAX_UNPACKED_BYTES = 20_000_000_000
_TASK = ("workdir", "date", "tool_results", "judge_exchanges")
_TEXT, _NUMBER = pa.string(), pa.int64()
_COLUMNS = {
    "dataset": (_TEXT, "The dataset that the case is from."),
    "name": (_TEXT, "The case."),
    "category": (_TEXT, "Its category."),
    "trial": (_NUMBER, "From 0."),
    "status": (_TEXT, "pass, partial or fail, from the calls that a client receives."),
    "points": (_NUMBER, "2, 1 or 0."),
    "shim_status": (_TEXT, "The status when calls left as markup in the text count too."),
    "shim_points": (_NUMBER, "2, 1 or 0."),
    "summary": (_TEXT, "Why the case got its status."),
    "case": (_TEXT, "JSON text: the case as it was graded."),
    "grades": (_TEXT, "JSON text: both grades in full, and the timings."),
    "exchanges": (_TEXT, "JSON text: each request with its reply."),
    "task": (_TEXT, "JSON text, for a judged task: its tools' results and the judge's exchanges."),
}


def paths_of(run_id: str) -> tuple[str, str]:
    """A run's settings and its rows, inside a transcripts repo."""
    if not RUN_ID.fullmatch(run_id):
        raise InvalidInputError(f"{brief(run_id)} is not a run id.")
    return f"runs/{run_id}/{SETTINGS}", f"runs/{run_id}/{_ROWS}"


def write_transcripts(run: Run, folder: Path) -> list[str]:
    """Write the run's files under `folder`, and return their paths there."""
    if faults := verify_run(run, pins=False).faults:
        raise InvalidInputError(
            f"Run {run.id} does not verify, so it is not published. {faults[0]}"
        )
    scrubber = Scrubber(run)
    settings = {"transcripts_format": FORMAT} | scrubber.settings
    settings_path, rows_path = paths_of(run.id)
    write_text(folder / settings_path, json.dumps(settings, indent=2) + "\n")
    types = {name: kind for name, (kind, _) in _COLUMNS.items()}
    write_parquet(folder / rows_path, types, _public_rows(run, scrubber))
    return [settings_path, rows_path]


def _public_rows(run: Run, scrubber: Scrubber) -> Iterator[Object]:
    """Each record is graded again after scrubbing, so that what is published verifies."""
    replayer, records = Replayer(scrubber.settings["config"]), run.records(exchanges=True)
    for (index, case), dataset in zip(run.cases(), _dataset_ids(run), strict=True):
        for trial in range(run.trials):
            record = next(records)
            try:
                public = replayer.regraded(case, index, trial, scrubber.record(record, case))
            except Mismatch:
                public = None
            if not public or any(public[s]["points"] != record[s]["points"] for s in SIDES):
                raise InvalidInputError(
                    f"{case.name}: its transcript names a private address or path, and would be "
                    "graded differently without it. Publish the card without --transcripts."
                )
            exchanges = public.pop("exchanges")
            task = {name: public.pop(name) for name in _TASK if name in public}
            yield _plain_columns(dataset, public) | {
                "case": case.scored_json,
                "grades": dumps_line(public),
                "exchanges": dumps_line(exchanges),
                "task": dumps_line(task) if task else None,
            }


def _dataset_ids(run: Run) -> Iterator[str]:
    return (dataset["id"] for dataset in run.datasets for _ in range(dataset["cases"]))


def _plain_columns(dataset: str, grades: Object) -> Object:
    raw, shim = grades["raw"], grades["shim"]
    return {
        "dataset": dataset,
        **{name: grades[name] for name in ("name", "category", "trial")},
        "status": raw["status"],
        "points": raw["points"],
        "shim_status": shim["status"],
        "shim_points": shim["points"],
        "summary": without_surrogates(raw["summary"]),
    }


def transcripts_card(repo: str, claims: list[Claim], files: list[str]) -> str:
    """Each run among the repo's `files` is a config. The one being published is the default."""
    run_id = str(claims[0].run_id)
    found = (re.fullmatch(rf"runs/({RUN_ID.pattern})/{_ROWS}", path) for path in files)
    runs = sorted({match[1] for match in found if match} | {run_id})
    configs = [
        {"config_name": name}
        | ({"default": True} if name == run_id else {})
        | {"data_files": [{"split": "test", "path": paths_of(name)[1]}]}
        for name in runs
    ]
    front = {"tags": ["callproof", "evaluation", "transcripts"], "configs": configs}
    return render(
        "transcripts.md",
        front_matter=yaml_edit.dump(front).strip(),
        mark=CARD_MARK,
        repo=repo,
        run_id=run_id,
        claims=claims,
        others=len(runs) - 1,
        columns=[(name, meaning) for name, (_, meaning) in _COLUMNS.items()],
    )


def unpack(settings: str, rows: BinaryIO, origin: str, folder: Path) -> Run:
    """Published transcripts as a run folder, for `verify_run`. It checks what that cannot see."""
    write_text(folder / SETTINGS, settings)
    try:
        run = Run(folder)
    except InvalidInputError as error:
        raise InvalidInputError(str(error).replace(str(folder), origin)) from None
    if (found := run.settings.get("transcripts_format")) != FORMAT:
        raise InvalidInputError(
            f"{origin}: this callproof reads transcripts format {FORMAT}, not {brief(found)}; "
            "upgrade callproof"
        )
    with (folder / CASES).open("wb") as cases, (folder / RESULTS).open("wb") as results:
        ids, case, dataset, slot = _dataset_ids(run), "", "", -1
        for slot, (place, row) in enumerate(read_parquet(rows, origin)):
            grades, due = json.loads(row["grades"]), divmod(slot, run.trials)
            if slot >= run.size * run.trials or (grades["index"], grades["trial"]) != due:
                raise InvalidInputError(f"{place}: a row before this one is dropped or repeated.")
            if not grades["trial"]:
                case, dataset = row["case"], next(ids)
                cases.write(dumps_line(json.loads(case)).encode() + b"\n")
            for name, value in (_plain_columns(dataset, grades) | {"case": case}).items():
                if row[name] != value:
                    raise InvalidInputError(
                        f"{place}: {name} is {brief(row[name])}, but was graded as {brief(value)}."
                    )
            record = grades | {"exchanges": json.loads(row["exchanges"])}
            task = json.loads(row["task"] or "{}")
            record |= {name: task[name] for name in _TASK if name in task}
            results.write(dumps_line(record).encode() + b"\n")
            if cases.tell() + results.tell() > _MAX_UNPACKED_BYTES:
                raise InvalidInputError(f"{origin} is over the limit of 20 GB, unpacked.")
    if (due_rows := run.size * run.trials) != slot + 1:
        raise InvalidInputError(f"{origin} has {slot + 1:,} rows, and the run had {due_rows:,}.")
    return run
