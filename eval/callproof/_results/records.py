"""One line of `results.jsonl`: a case's trial, with both grades and every exchange."""

from callproof._cases.case import Case
from callproof._cases.grade import Grade
from callproof._json import Object

SIDES = ("raw", "shim")


def graded_side(grade: Grade, cause: str | None) -> Object:
    side: Object = {
        "status": "fail" if grade.outcome == "unsafe" else grade.outcome,
        "points": grade.points,
        "summary": grade.summary,
    }
    if grade.misses:
        side["cause"] = cause
        side["unsafe"] = grade.outcome == "unsafe"
        side["misses"] = [
            {"outcome": miss.outcome, "check": miss.check, "why": miss.why, **vars(miss.shortfall)}
            for miss in grade.misses
        ]
    return side


def record_head(case: Case, index: int, trial: int) -> Object:
    return {
        "index": index,
        "name": case.name,
        "family": case.family,
        "category": case.category,
        "difficulty": case.difficulty,
        "trial": trial,
    }


def unanswered(code: str | None, message: str) -> Object:
    """The grades of a case that the endpoint failed to answer, or that has not run."""
    side = {"status": "error", "points": 0, "summary": message, "cause": "endpoint_error"}
    return {"raw": side, "shim": side, "error": code}
