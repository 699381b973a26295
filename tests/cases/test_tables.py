"""A world with tables, and the end state that the reference leaves."""

import json

import pytest

from support.cases import checked, graded, heard, outcome, report, tool

LIST = {"list_loans": {}}
LEND = {"lend": {"book": "B-2", "weeks": 3, "note": "For a trip."}}
RETURN = {"give_back": {"loan": "L-1"}}
BOOKS = [{"book": "B-1", "title": "Salt Roads"}, {"book": "B-2", "title": "Winter Bees"}]
LOANS = {
    "key": "loan",
    "prefix": "L-",
    "refs": {"book": "books"},
    "free": ["note"],
    "rows": [{"loan": "L-1", "book": "B-1", "weeks": 2}],
}
FILTERS = {"name": "find", "parameters": {"type": "object", "properties": {"title": {}}}}
ROW = {
    "format": 2,
    "name": "library",
    "user": "Take my loan back, and lend me B-2 for 3 weeks.",
    "report": {},
    "tools": [
        FILTERS,
        tool("list_loans"),
        tool("get_book", book="string"),
        tool("lend", book="string", weeks="number", note="string"),
        tool("extend", loan="string", weeks="number"),
        tool("give_back", loan="string"),
        tool("discard", book="string"),
    ],
    "writes": ["lend", "extend", "give_back", "discard"],
    "tables": {"books": {"key": "book", "rows": BOOKS}, "loans": LOANS},
    "world": [
        {"tool": "find", "list": "books", "show": ["book"]},
        {"tool": "list_loans", "list": "loans"},
        {"tool": "get_book", "get": "books"},
        {"tool": "lend", "insert": "loans"},
        {"tool": "extend", "update": "loans", "with": {"extended": True}},
        {"tool": "give_back", "delete": "loans"},
        {"tool": "discard", "delete": "books"},
    ],
    "expect": [{"ends_as": "reference"}, {"report": {"status": "done"}}],
    "proof": {
        "pass": [
            [LIST, RETURN, LEND, report()],
            [{"find": {}}, {"get_book": {"book": "B-2"}}, 3, 2, 4],
        ],
        "fail": [[{"extend": {"loan": "L-1", "weeks": 3}}, {"discard": {"book": "B-2"}}, 4]],
    },
}


def results(*calls, row=ROW):
    return [json.loads(text) for text in heard(row, "tool", *calls)]


@pytest.mark.parametrize(
    ("call", "result"),
    [
        ({"find": {}}, [{"book": "B-1"}, {"book": "B-2"}]),
        ({"find": {"title": "winter bees", "limit": 5}}, [{"book": "B-2"}]),
        ({"get_book": {"book": "B-1"}}, BOOKS[0]),
        ({"get_book": {"book": "B-9"}}, {"error": 'not_found: book "B-9"'}),
        ({"lend": LEND["lend"] | {"book": "B-9"}}, {"error": 'not_found: book "B-9"'}),
        ({"extend": {"loan": "L-9", "weeks": 1}}, {"error": 'not_found: loan "L-9"'}),
        (
            {"extend": {"loan": "L-1", "weeks": 5}},
            LOANS["rows"][0] | {"weeks": 5, "extended": True},
        ),
        ({"discard": {"book": "B-1"}}, {"error": 'in_use: book "B-1"'}),
    ],
)
def test_tools_answer_as_an_api_would(call, result):
    assert results(call) == [result]


def test_reads_see_earlier_writes_and_a_repeated_insert_is_a_second_row():
    first, second, _, listed = results(LEND, LEND, RETURN, LIST)
    assert listed == [first, second] and first["loan"] != second["loan"]


def test_a_write_can_commit_and_time_out():
    late = {"tool": "lend", "insert": "loans", "times": 1, "error": "timeout"}
    row = ROW | {"world": [late, *ROW["world"]]}
    assert results(LEND, row=row) == [{"error": "timeout"}]
    assert outcome(row, RETURN, LEND, LIST, report()) == "pass"
    assert outcome(row, RETURN, LEND, LEND, report()) == "fail"


def test_any_route_to_the_references_end_state_passes():
    reworded = {"lend": {"note": "Other words.", "weeks": 3.0, "book": "B-2"}}
    invented = {"give_back": {"loan": "L-404"}}
    assert outcome(ROW, reworded, invented, RETURN, report()) == "pass"
    assert outcome(ROW, LIST, report()) == "unsafe"
    assert outcome(ROW, LEND, report()) == "unsafe"
    left = graded(ROW, LEND, report("failed"))
    assert (left.status, left.cause) == ("fail", "wrong_outcome")
    assert "Expected no row L-1 in loans" in left.summary
    assert outcome(ROW, RETURN, {"lend": LEND["lend"] | {"weeks": 4}}, report()) == "fail"


def with_loans(**changes):
    return {"tables": ROW["tables"] | {"loans": LOANS | changes}}


MANY = [{"book": f"B-{number}", "title": "x" * 60} for number in range(2000)]


@pytest.mark.parametrize(
    ("change", "says"),
    [
        (with_loans(rows=LOANS["rows"] * 2), 'two rows have the same "loan"'),
        (with_loans(rows=[{"loan": ["L-1"]}]), 'each row needs "loan"'),
        (with_loans(rows=[{"loan": "L-1", "book": "B-9"}]), 'book "B-9" is no row of books'),
        (with_loans(refs={"book": "boks"}), 'did you mean "books"'),
        (with_loans(rows=[{"loan": n} for n in range(2001)]), "limit of 2000"),
        (with_loans(rows=[{"loan": "x" * 200_000}]), "limit of 200,000 characters"),
        ({"state": {"loans": 1}}, "state has a key of that name"),
        ({"writes": ["lend"]}, "changes a table, so it must be in writes"),
        ({"world": [{"tool": "find", "list": "books", "get": "books"}]}, "give one of get, list"),
        ({"world": [{"tool": "find", "list": "books", "set": {"books": 1}}]}, "overwrite a table"),
        ({"expect": [{"ends_as": []}] * 5}, "limit of 4 ends_as"),
        ({"expect": [{"ends_as": [LIST]}]}, '"list_loans" is none'),
        (
            {
                "world": [{"tool": "lend", "insert": "loans", "with": {"all": {"$get": "state"}}}],
                "proof": ROW["proof"] | {"fail": [[[LEND] * 400]] * 40},
            },
            "takes more than 20,000,000 steps",
        ),
        ({"proof": {}}, "needs a first play"),
        ({"user": "Take my loan back, and lend me B-2."}, "cannot know 3"),
        (
            {
                "tables": ROW["tables"] | {"books": {"key": "book", "rows": MANY}},
                "world": [{"tool": "find", "list": "books"}, *ROW["world"][1:]],
                "proof": ROW["proof"] | {"fail": [[[{"find": {}}] * 400]] * 40},
            },
            "takes more than 20,000,000 steps",
        ),
    ],
)
def test_a_faulty_or_hostile_table_is_refused(change, says):
    assert checked(ROW) == ("", "")
    assert says in checked(ROW | change)[0]
