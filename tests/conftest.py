import pytest
from hypothesis import settings

import fmolib

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def rally():
    return fmolib.Rally(seed=3, frames=30).clip()


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """The paths of a synthetic MP4, its true ends and its true masks."""
    return fmolib.synthesize(tmp_path_factory.mktemp("clip") / "rally.mp4", fmolib.Rally(seed=4, frames=24))
