"""A built dataset's README, from the templates in `cards/`."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field

import jinja2
import yaml

from callproof._calib.samples import Sample
from callproof._cases.schema import CHECK_FIELDS, EXPANDED_CASE
from callproof._data import built
from callproof._data.layouts import JSON_COLUMNS
from callproof._data.parquet import CASE_COLUMNS
from callproof._data.source import Manifest
from callproof._hub.card_rules import hub_license
from callproof._json_data import Object, dumps, dumps_line
from callproof._model.case import CATEGORIES, HARD_CATEGORY, Case, Digest
from callproof._paths import bundled
from callproof._text import count, markdown, printable

REPO_PLACEHOLDER = "OWNER/REPO"  # `push` writes the repo's id in its place
_EXAMPLES_SEEN = 200
_MAX_CATEGORIES = 50
_SIZES = ("n<1K", "1K<n<10K", "10K<n<100K", "100K<n<1M", "1M<n<10M", "10M<n<100M")


@dataclass
class Contents:
    """What a card says of the rows, gathered while they stream past."""

    digest: Digest = field(default_factory=Digest)
    categories: Counter[str] = field(default_factory=Counter)
    families: set[str] = field(default_factory=set)
    usual_families: set[str] = field(default_factory=set)  # a default run takes a row of each
    checks: set[str] = field(default_factory=set)
    unproved: int = 0
    tasks: int = 0
    example: Object = field(default_factory=dict)

    def add_case(self, case: Case) -> None:
        self.families.add(case.family)
        if case.category != HARD_CATEGORY:
            self.usual_families.add(case.family)
        self.checks.update(key for check in case.expect for key in check if key in CHECK_FIELDS)
        self.unproved += not case.needs_proof
        self.tasks += bool(case.task)
        self._add(case.scored_json, case.category, case.row())

    def add_sample(self, sample: Sample) -> None:
        row = {key: value for key in sample.columns() if (value := getattr(sample, key))}
        self._add(dumps_line(sample.columns()), sample.category, row)

    def _add(self, scored: str, category: str | None, row: Object) -> None:
        self.digest.add(scored)
        self.categories[category or ""] += 1
        if self.digest.cases <= _EXAMPLES_SEEN:
            self.example = min(self.example or row, row, key=lambda shown: len(dumps(shown)))


def dataset_card(manifest: Manifest, contents: Contents) -> str:
    return render_card(
        "dataset.md" if manifest.kind == "cases" else "dataset-calibration.md",
        front_matter=_front_matter(manifest, contents.digest.cases),
        manifest=manifest,
        contents=contents,
        rows=contents.digest.cases,
        repo=REPO_PLACEHOLDER,
        categories=_category_rows(contents.categories),
        fields=[_field_row(name, str(kind)) for name, kind in CASE_COLUMNS.items()],
        checks=[(key, CHECK_FIELDS[key][key]["description"]) for key in sorted(contents.checks)],
        example=_example(contents.example),
    )


def render_card(template: str, **values: object) -> str:
    """A file of `cards/`. Pass people's text through the `text` or `fenced` filter there."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(bundled("cards")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(text=_paragraph, fenced=_fenced, counted=count)
    return environment.get_template(template).render(values)


def configs_of(kind: str) -> list[Object]:
    files = [{"split": (split := built.SPLITS[kind]), "path": f"data/{split}-*.parquet"}]
    return [{"config_name": "default", "data_files": files}]


def _paragraph(text: object) -> str:
    """Literal text that cannot begin a list or a rule either."""
    return re.sub(r"^(\d*)([-+=]|(?<=\d)[.)](?= ))", r"\1\\\2", markdown(text))


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{printable(text.strip())}\n{fence}"


def _front_matter(manifest: Manifest, rows: int) -> str:
    """No `dataset_info`: it is optional, and breaks `load_dataset` once it is stale."""
    topic = "evaluation" if manifest.kind == "cases" else "imatrix"
    front = {
        "pretty_name": printable(" ".join((manifest.title or manifest.name).split())),
        "license": hub_license(manifest.license),
        "task_categories": ["text-generation"],
        "tags": ["callproof", "tool-calling", "function-calling", topic],
        "size_categories": [_SIZES[max(len(str(rows)) - 3, 0)]],
        "configs": configs_of(manifest.kind),
    }
    kept = {key: value for key, value in front.items() if value}
    return yaml.safe_dump(kept, sort_keys=False, allow_unicode=True, width=10_000).strip()


def _category_rows(counts: Counter[str]) -> list[tuple[str, int]]:
    def label(name: str) -> str:
        return f"{name}: {CATEGORIES[name]}" if name in CATEGORIES else name or "No category"

    shown = sorted(counts.most_common(_MAX_CATEGORIES))
    rest = counts.total() - sum(number for _, number in shown)
    rows = [(label(name), number) for name, number in shown]
    return [*rows, ("Others", rest)] if rest else rows


def _field_row(name: str, arrow_type: str) -> tuple[str, str, str]:
    meaning = EXPANDED_CASE["properties"][name]["description"]
    kind = "list of strings" if arrow_type.startswith("list") else arrow_type
    return name, "JSON text" if name in JSON_COLUMNS else kind, meaning


def _example(row: Object) -> str:
    lines = (f"  {json.dumps(key)}: {dumps(value)}" for key, value in row.items())
    return "{\n" + ",\n".join(lines) + "\n}"
