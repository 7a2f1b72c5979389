import subprocess
import tempfile

import pytest

import little


@pytest.fixture(scope="session")
def client():
    """Of a daemon that the package itself starts."""
    with tempfile.TemporaryDirectory() as home, pytest.MonkeyPatch.context() as patch:
        patch.setenv("LITTLE_HOME", home)
        for name in ["LITTLE_SERVER", "LITTLE_TOKEN_FILE", "LITTLE_CA_FILE"]:
            patch.delenv(name, raising=False)
        try:
            with little.Client() as connection:
                yield connection
        finally:
            subprocess.run(["little", "daemon", "stop"], check=True, capture_output=True)
