import pytest

from support.tasks import Bench


@pytest.fixture
def bench(serve, isolated, monkeypatch):
    monkeypatch.delenv("CALLPROOF_JUDGE_API_KEY", raising=False)
    return Bench(serve)
