import pytest

from support.endpoint import reference_player


@pytest.fixture
def perfect(serve):
    """An endpoint that passes every gate case."""
    return serve(reference_player("gate"))
