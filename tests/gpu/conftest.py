import pytest

from tests.gpu.gpus import GPUS, Gpu


@pytest.fixture(params=GPUS)
def gpu(request: pytest.FixtureRequest) -> Gpu:
    return GPUS[request.param]
