from collections.abc import Iterator
from pathlib import Path

import pytest

from tests.rpc.farm import Farm, Service


@pytest.fixture
def farm(tmp_path: Path) -> Iterator[Farm]:
    farm = Farm(tmp_path)
    yield farm
    farm.close()


@pytest.fixture
def server(farm: Farm) -> Service:
    return farm.start("serve")
