import logging

import pytest


@pytest.fixture(autouse=True)
def capture_summaries(caplog):
    caplog.set_level(logging.INFO, "trainer")
