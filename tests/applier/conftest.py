from pathlib import Path

import pytest

from tests.standins.api import simulated_api
from tests.support.inputs import fleet


@pytest.fixture
def api():
    """Afterwards nothing may be left."""
    with simulated_api(fleet(64), Path("kubeconfig")) as simulated:
        yield simulated
        assert simulated.namespaces() == []
