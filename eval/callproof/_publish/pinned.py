"""The cases that a result names, opened again. A card never gets to name a local file."""

from dataclasses import replace
from itertools import islice

from callproof import __version__
from callproof._cases.case import Digest
from callproof._data.hub import open_snapshot, parse_reference
from callproof._data.load import open_suite
from callproof._data.locate import stored_in
from callproof._data.rows import all_or_nothing
from callproof._data.select import select
from callproof._data.source import bundled_sources
from callproof._data.suite import Suite
from callproof._json import Object, brief
from callproof._run.options import SELECTION, Options, parse_options
from callproof._suites.catalog import benchmark_in
from callproof._suites.load import open_benchmark
from callproof.errors import InvalidInputError


def is_published(dataset: Object) -> bool:
    return dataset["source"] in ("bundled", "hub")


def selection_options(dataset: Object, selection: Object) -> Options:
    if dataset.get("benchmark"):
        return Options(limit=dataset["cases"])
    return parse_options({name: selection.get(name) for name in SELECTION})


def open_pinned(dataset: Object, selection: Object, local: str | None = None) -> Suite:
    """The whole suite. `local` is the user's own copy, which stands in for it."""
    name, first = dataset["id"], selection_options(dataset, selection).selection.first_variants
    if benchmark := dataset.get("benchmark"):
        if benchmark_in(name) != benchmark:
            raise InvalidInputError(
                f"This callproof has no benchmark {brief(benchmark)} in {name}."
            )
        return open_benchmark(benchmark, dataset["cases"], dataset["revision"])
    if local:
        is_own = dataset["source"] == "file"
        return open_suite(local, *((dataset["config"], dataset["split"]) if is_own else ()))
    if dataset["source"] == "hub":
        return _from_hub(dataset)
    if dataset["source"] != "bundled":
        raise InvalidInputError(
            f"The cases came from {brief(name)}, which was not published. "
            "If you have a copy, name it with --suite."
        )
    if name not in bundled_sources():
        raise InvalidInputError(f"callproof {__version__} bundles no suite {brief(name)}; upgrade.")
    return open_suite(name, first_variants=first)


def _from_hub(dataset: Object) -> Suite:
    """Not `open_suite`, which prefers a local folder of the same name."""
    name = "@".join(filter(None, (dataset["id"], dataset.get("revision"))))
    if not (reference := parse_reference(name)):
        raise InvalidInputError(f"{brief(name)} is not a Hub dataset.")
    stored = stored_in(open_snapshot(*reference), dataset.get("config"), dataset.get("split"))
    problems: list[str] = []
    identity = replace(stored.identity, version=dataset.get("version"))
    return Suite(identity, all_or_nothing(stored.cases(problems), problems))


def read_pinned(dataset: Object, selection: Object, most: int, local: str | None = None) -> Object:
    """The identity, digest and count of the selected cases. It reads one past `most` at most."""
    suite, digest = open_pinned(dataset, selection, local), Digest()
    chosen = select(suite.cases, selection_options(dataset, selection).selection)
    for case in islice(chosen, most + 1):
        digest.add(case.scored_json)
    return vars(suite.identity) | {"digest": str(digest), "cases": digest.cases}


def pin_fault(dataset: Object, selection: Object, local: str | None = None) -> str | None:
    """Why the pinned dataset and selection do not give the recorded cases, if they do not."""
    found = read_pinned(dataset, selection, dataset["cases"], local)
    if (found["digest"], found["cases"]) == (dataset["digest"], dataset["cases"]):
        return None
    if not local and dataset["source"] == "bundled" and found["version"] != dataset.get("version"):
        return (
            f"The result is for {dataset['id']} {dataset.get('version')}, and this callproof "
            f"bundles {found['version']}, whose cases differ. Install the callproof that wrote it."
        )
    place = local or "@".join(filter(None, (dataset["id"], dataset.get("revision"))))
    if found["cases"] == dataset["cases"]:
        return f"{place} holds other cases than the ones that were run."
    size = "more" if found["cases"] > dataset["cases"] else f"{found['cases']:,}"
    return f"{dataset['cases']:,} cases were run, but with that selection {place} gives {size}."
