import pytest

from tests.support.serving import served

ROOMY = [f"--limit={name}=1000000" for name in ("customer_rate", "anonymous_rate", "staff_rate")]


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with served(tmp_path_factory.mktemp("served"), "--origin", "https://shop.example", *ROOMY) as server:
        yield server


@pytest.fixture
def customer(server):
    return server.customer()


@pytest.fixture
def hang(server):
    """Tools that wait do so until this is called, or the test ends."""
    (marker := server.shell.folder / "hang").touch()
    yield marker.unlink
    marker.unlink(missing_ok=True)
