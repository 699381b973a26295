import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from callproof._cases.match import matches
from support.cases import tool
from support.cli import cli, write_rows

seeded = settings(derandomize=True, max_examples=100, deadline=None, database=None)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text()
keys = st.text().filter(lambda key: not key.startswith("$"))
values = st.recursive(scalars, lambda v: st.lists(v) | st.dictionaries(keys, v), max_leaves=8)


def holds(tmp_path, pattern, value):
    row = {
        "name": "case",
        "user": "Go.",
        "tools": [tool("f", x=None)],
        "expect": [{"call": "f", "args": {"x": pattern}}],
    }
    suite = write_rows(tmp_path / "cases.jsonl", row)
    step = json.dumps({"f": {"x": value}})
    return cli("play", "case", "--suite", suite, "--step", step, "--json").json["status"] == "pass"


@pytest.mark.parametrize(
    ("pattern", "right", "wrong"),
    [
        (2, [2, 2.0], ["2", 3, None]),
        (True, [True], [1, "true"]),
        (0, [0], [False]),
        ([1, 2], [[1, 2]], [[2, 1], [1, 2, 3]]),
        ({"a": 1, "b": None}, [{"a": 1}, {"a": 1, "b": None, "c": 3}], [{"a": 1, "b": 2}, {}]),
        ({"$any": [1, "x"]}, [1, "x"], [2]),
        ({"$all": [{"$has": "a"}, {"$not": {"$has": "b"}}]}, ["a c"], ["a b", "c"]),
        ({"$set": [{"$any": [1, 2]}, 1]}, [[1, 2], [2, 1]], [[2, 2], [1], [1, 2, 1]]),
        ({"$some": {"id": 3}}, [[{"id": 1}, {"id": 3}]], [[], {"id": 3}]),
        ({"$only": {"a": 1}}, [{"a": 1}], [{"a": 1, "b": 1}]),
        ({"$keys": ["a"]}, [{"a": None}], [{"b": 1}, "a"]),
        ({"$eq": {"$has": 1}}, [{"$has": 1}], [1]),
        ({"$like": "New York, NY"}, ["new york ny", "NEW-YORK/NY"], ["New York", 5]),
        ({"$re": r"^\w+$"}, ["привет"], ["a b", 12, "\ud800"]),
        ({"$valid": {"type": "integer", "minimum": 3}}, [3], [2, "4"]),
        (
            {"$time": "2027-03-04T09:00:00+01:00"},
            ["2027-03-04T08:00Z", "2027-03-04 09:00:00.000+01:00"],
            ["2027-03-04T09:00:00", "2027-03-04T09:00Z", "soon", 9],
        ),
        (
            {"$has": "K7W-402"},
            [
                "**k7w‑402**",
                "Ｋ７Ｗ－４０２.",
                "コードK7W-402です",
                "K7W - 402",
                {"a": ["K7W-402"]},
            ],
            ["K7W-4021", "XK7W-402", "K7W402"],
        ),
        ({"$has": "rates_v2"}, [r"see rates\_v2"], ["rates v2"]),
        (
            {"$has": 1250.5},
            ["$1,250.50", "1.250,50 €", "1\u202f250,5", "1'250.50", "EUR1250.5", "١٢٥٠٫٥", 1250.5],
            ["11,250.50", "1250.55", "-1250.5", "V1250.5", "1250"],
        ),
        ({"$has": 125000}, ["1,25,000", "125 000", "125000."], ["125,0001"]),
        ({"$has": -4}, ["it is −4 °C", "(-4)"], ["3-4", "4"]),
        ({"$has": [3, 5]}, ["3,4,5", "3 and 5"], ["3.5", "35", "3"]),
    ],
)
def test_pattern(tmp_path, pattern, right, wrong):
    assert [value for value in right if not holds(tmp_path, pattern, value)] == []
    assert [value for value in wrong if holds(tmp_path, pattern, value)] == []


@seeded
@given(values)
def test_a_value_matches_itself_and_not_its_negation(value):
    assert matches(value, value, {})
    assert matches({"$eq": value}, value, {})
    assert not matches({"$not": value}, value, {})


@seeded
@given(st.lists(scalars, max_size=6).flatmap(lambda v: st.tuples(st.just(v), st.permutations(v))))
def test_a_set_matches_any_order_and_no_extra_item(pair):
    items, shuffled = pair
    assert matches({"$set": items}, shuffled, {})
    assert not matches({"$set": items}, [*shuffled, None], {})


@seeded
@given(st.integers(1, 10**11), st.sampled_from([",.", ".,", " ,", "'."]))
def test_an_amount_is_found_in_any_local_form(cents, marks):
    written = f"{cents // 100:,}.{cents % 100:02d}".translate(str.maketrans(",.", marks))
    assert matches({"$has": cents / 100}, f"Total: {written}.", {})
    assert not matches({"$has": (cents * 1000 + 1) / 100_000}, f"Total: {written}.", {})
