import pytest

from spgan_addon.core.assembly.lookup import find_library_path, load_library


@pytest.fixture(scope="session")
def chair_library():
    return load_library(find_library_path("chair"))
