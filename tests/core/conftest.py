import pytest

from spgan_addon.core import load_model


@pytest.fixture(scope="session")
def chair():
    """One instance of the bundled chair model, so that tests share its caches."""
    return load_model("chair")
