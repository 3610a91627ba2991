"""For tests of what cudakiln does on a host with no NVIDIA card."""

import pytest

from cudakiln.host.gpus import survey_gpus
from cudakiln.host.system import has_nvidia_card


@pytest.fixture
def no_cards():
    if has_nvidia_card() or survey_gpus().installed:
        pytest.skip("this test needs a host with no NVIDIA card or driver of its own")
