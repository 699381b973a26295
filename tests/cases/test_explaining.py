"""A miss is put in words, at the first reply that went wrong."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from callproof._cases.grade import grade
from callproof._cases.match import matches
from callproof._cases.pattern_words import contrast, mismatches
from callproof._cases.plays import perform, reference_of, script, written_plays
from callproof._data.suites import open_suite
from support.cases import graded, ping_case, tool

LONG = "x" * 900


@pytest.mark.parametrize(
    ("wanted", "sent", "words"),
    [
        ({"$has": "Brest"}, "Cork", 'host contains "Brest"; got one whose host is "Cork"'),
        ({"$not": {"$has": "a"}}, "a", 'host does not contain "a"'),
        ({"$any": ["a", "b"]}, "c", 'host is "a" or "b"'),
        ({"$re": r"(?i)^t[oō]k[yi]o\b|kyoto"}, "Nara", 'host has text such as "tokyo" or "kyoto"'),
        ({"$valid": {"minimum": 1, "maximum": 3}}, 4, "host is at least 1 and is at most 3"),
        ({"$set": [{"n": 1}, {"n": 2}]}, [{"n": 3}, {"n": 1}], "host.0.n is 2; got one whose"),
        ({"$eq": {"a": 1}}, {"a": 1, "b": 2}, "host.b is left out; got one whose host.b is 2"),
        (f"{LONG}a", f"{LONG}b", f'host is "{LONG}a"; got one whose host is "{LONG}b"'),
        ("لندن", "Oslo", 'host is "لندن"'),
    ],
    ids=range(9),
)
def test_the_argument_that_differs_is_picked_out(wanted, sent, words):
    args, tools = {"port": 80, "host": wanted}, [tool("ping", port="integer", host=None)]
    in_list = {"calls": {"$set": [{"tool": "ping", "args": {"$only": args}}]}}
    for check in ({"call": "ping", "args": args}, in_list):
        result = graded(
            ping_case(tools=tools, expect=[check]), {"ping": {"port": 80, "host": sent}}
        )
        assert result.summary.startswith(f"Expected a call to ping whose {words}")


@pytest.fixture(scope="module")
def cases():
    names = ("scenarios@1.0.0", "scenarios", "calls", "gate")
    return {name: {c.name: c for c in open_suite(name, first_variants=1).cases} for name in names}


def test_no_bundled_case_shows_an_operator(cases):
    for case in (case for suite in cases.values() for case in suite.values()):
        for steps in ([], *written_plays(case)["fail"]):
            for miss in grade(perform(case, script(steps))).misses:
                assert '"$' not in miss.expected and "(?i)" not in miss.expected, case.name


@pytest.mark.parametrize("suite", ["scenarios@1.0.0", "scenarios"])
@pytest.mark.parametrize("name", ["TC-22", "TC-44", "TC-104", "TC-105"])
def test_a_write_that_is_left_out_is_marked_at_the_end_of_its_turn(cases, suite, name):
    """The reads before it were right, and so is all that follows."""
    case = cases[suite][name]
    right = reference_of(case)
    closing = next(at for at, step in enumerate(right) if isinstance(step, str))
    reads = [s for s in right[:closing] if not any(c.keys() & {*case.writes} for c in s)]
    misses = grade(perform(case, script(reads + right[closing:]))).misses
    assert min(miss.step for miss in misses if miss.step) == len(reads) + 1


VALUES = st.recursive(
    st.sampled_from([None, True, 1, 2, "a", "b"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("xy"), inner),
    max_leaves=4,
)
PATTERNS = st.recursive(
    VALUES | VALUES.map(lambda value: {"$eq": value}) | st.just({"$absent": True}),
    lambda inner: st.one_of(
        st.builds(lambda name, part: {name: part}, st.sampled_from(["$not", "$some", "x"]), inner),
        st.builds(
            lambda name, parts: {name: parts},
            st.sampled_from(["$any", "$all", "$set", "y"]),
            st.lists(inner, min_size=1, max_size=2),
        ),
        inner.map(lambda part: {"$only": {"x": part}}),
    ),
    max_leaves=4,
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(PATTERNS, VALUES)
def test_whatever_does_not_match_has_a_part_to_show(pattern, value):
    found = list(mismatches(pattern, value, {}))
    assert bool(found) != matches(pattern, value, {})
    assert not found or "$" not in contrast(found)[0]
