import pytest

from spgan_addon.core.description.subjects import list_subjects


@pytest.fixture(scope="session")
def subjects():
    return list_subjects()
