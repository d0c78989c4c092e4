import pytest

from tests.pipelines.shop import Shop


@pytest.fixture
def shop(box):
    return Shop(box)
