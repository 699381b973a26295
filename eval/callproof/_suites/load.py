"""An accuracy benchmark, read from one commit on the Hub and sampled."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping

from callproof._data.hub import open_snapshot
from callproof._data.jsonl import Located
from callproof._data.rows import all_or_nothing, to_cases
from callproof._data.splits import rows_of
from callproof._data.suite import Identity, Suite
from callproof._suites.catalog import BENCHMARKS
from callproof._suites.prompts import READERS, Question, case_row
from callproof.errors import InvalidInputError, SourceError

_SEED = "callproof-1"  # changing it changes every sample, so that no card would reproduce

_Groups = dict[str, list[tuple[str, Question]]]


def open_benchmark(name: str, limit: int | None = None, revision: str | None = None) -> Suite:
    """A sample of `limit` cases, or all. Without a `revision`, `main` as it is now."""
    benchmark = BENCHMARKS[name]
    snapshot = open_snapshot(benchmark.repo, revision)
    problems: list[str] = []

    def read(split: str | None) -> _Groups:
        return _grouped(name, rows_of(snapshot, benchmark.config, split), problems) if split else {}

    questions, examples = read(benchmark.split), read(benchmark.shots_split)
    if problems:
        raise SourceError(problems)
    for group in questions:
        if (held := len(examples.get(group, ()))) < benchmark.shots:
            raise InvalidInputError(
                f'The split "{benchmark.shots_split}" of {snapshot.name} has {held} examples '
                f"for {group}, and {benchmark.title} needs {benchmark.shots}."
            )

    def rows() -> Iterator[Located]:
        for group, number in sample({group: len(held) for group, held in questions.items()}, limit):
            origin, question = questions[group][number]
            shots = [example for _, example in examples.get(group, [])[: benchmark.shots]]
            yield origin, case_row(name, number, question, shots)

    identity = Identity(
        id=snapshot.repo,
        source="hub",
        config=benchmark.config,
        split=benchmark.split,
        revision=snapshot.commit,
        benchmark=name,
    )
    return Suite(identity, all_or_nothing(to_cases(rows(), problems), problems))


def _grouped(name: str, rows: Iterable[Located], problems: list[str]) -> _Groups:
    groups: _Groups = {}
    for origin, row in rows:
        try:
            question = READERS[name](row)
            groups.setdefault(question.group, []).append((origin, question))
        except ValueError as error:
            problems.append(f"{origin}: {error}")
    return groups


def sample(sizes: Mapping[str, int], limit: int | None) -> list[tuple[str, int]]:
    """Each chosen (group, place in it): one of every group first, then in proportion to size.

    A larger sample holds every smaller one. Lots are hashes, so they are the same on any Python.
    """
    turns = []
    for order, (group, size) in enumerate(sizes.items()):
        lots = sorted(
            (hashlib.sha256(f"{_SEED}:{group}:{place}".encode()).digest(), place)
            for place in range(size)
        )
        for rank, (lot, place) in enumerate(lots):
            # The lowest lot would favour large groups, so ties go by the lot's other end.
            turns.append((rank / size, lot[::-1], order, place, group))
    chosen = sorted(turn[2:] for turn in sorted(turns)[:limit])
    return [(group, place) for _, place, group in chosen]
