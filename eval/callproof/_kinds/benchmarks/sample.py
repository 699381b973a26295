"""A benchmark's questions, read from one commit on the Hub, sampled, and written as cases."""

import hashlib
from collections.abc import Iterator, Mapping
from functools import partial

from callproof._data.jsonl import Located
from callproof._data.left_out import rows_left_out
from callproof._data.rows import all_or_nothing, to_cases
from callproof._data.splits import rows_of
from callproof._hub.snapshot import open_snapshot
from callproof._json_data import Object
from callproof._kinds.benchmarks.benchmark import Benchmark, Question
from callproof._model.case import Pin, Suite
from callproof.errors import InvalidInputError, SourceError

_SEED = "callproof-1"  # changing it changes every sample, so that no card would reproduce
_Groups = dict[str, list[tuple[str, Question]]]  # each question with its origin


def open_benchmark(benchmark: Benchmark, limit: int | None, revision: str | None) -> Suite:
    """A sample of `limit` cases, or all. Without a `revision`, `main` as it is now."""
    snapshot = open_snapshot(benchmark.repo, revision)
    problems: list[str] = []

    def read(split: str) -> _Groups:
        groups: _Groups = {}
        for origin, row in rows_of(snapshot, benchmark.config, split):
            try:
                question = benchmark.read(row)
                groups.setdefault(question.group, []).append((origin, question))
            except ValueError as error:
                problems.append(f"{origin}: {error}")
        return groups

    questions = read(benchmark.split)
    examples = read(benchmark.shots_split) if benchmark.shots_split else {}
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
            yield origin, _case_row(benchmark, number, question, shots)

    pin = Pin(
        id=snapshot.repo,
        source="hub",
        config=benchmark.config,
        split=benchmark.split,
        revision=snapshot.commit,
        benchmark=benchmark.name,
    )
    size = sum(map(len, questions.values()))
    way = f"use --suite {snapshot.repo} with no limit"
    left_out = partial(rows_left_out, pin, min(limit or size, size), size, way)
    return Suite(pin, all_or_nothing(to_cases(rows(), problems), problems), left_out=left_out)


def _case_row(
    benchmark: Benchmark, number: int, question: Question, shots: list[Question]
) -> Object:
    """`number` is the question's place in its group, from 0."""
    prefix = benchmark.name
    if question.group != benchmark.name:
        prefix += f"-{question.group}"
    parts = [f"{example.text} {example.solution}" for example in shots]
    if benchmark.opening:
        parts.insert(0, benchmark.opening.format(group=question.group.replace("_", " ")))
    return {
        "name": f"{prefix}-{question.key or number}",
        "category": question.group,
        "user": "\n\n".join([*parts, question.text]),
        "expect": question.expect,
        "imported": True,
    }


def sample(sizes: Mapping[str, int], limit: int | None) -> list[tuple[str, int]]:
    """Each chosen (group, place in it): one of every group first, then in proportion to size.

    A larger sample holds every smaller one. Each group is shuffled by hash, which gives the same
    order on any Python, and a question's priority is how far down its own group it then stands.
    """
    queue = []
    for group_number, (group, size) in enumerate(sizes.items()):
        hashes = [hashlib.sha256(f"{_SEED}:{group}:{n}".encode()).digest() for n in range(size)]
        for rank, place in enumerate(sorted(range(size), key=hashes.__getitem__)):
            # A large group's first hash tends to be lower, so ties go by the hash reversed.
            priority = rank / size, hashes[place][::-1]
            queue.append((priority, group_number, place, group))
    chosen = sorted(entry[1:] for entry in sorted(queue)[:limit])
    return [(group, place) for _, place, group in chosen]
