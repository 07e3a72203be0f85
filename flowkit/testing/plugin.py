"""The pytest plugin provides the fixtures `chat` and `chat_snapshot`, and collects every `.chat` file as a test."""

from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from flowkit.state.errors import FlowkitError, MissingExtra

if TYPE_CHECKING:
    from flowkit.testing import Chat
    from flowkit.testing.sandbox import Bot


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini("flowkit_app", "The bot under test, as module:name")


@pytest.fixture
def flowkit_app(pytestconfig: pytest.Config) -> "Bot":
    """Return the bot that `chat` talks to. Name it in pytest's settings, or override this fixture."""
    return _app(pytestconfig)


@pytest.fixture
def chat(flowkit_app: "Bot") -> Iterator["Chat"]:
    """Start a new conversation with the bot."""
    from flowkit.testing import Chat

    with Chat(flowkit_app) as opened:
        yield opened


@pytest.fixture
def chat_snapshot(request: pytest.FixtureRequest) -> Any:
    """`assert chat == chat_snapshot` compares the conversation with its stored transcript."""
    try:
        from flowkit.testing.snapshots import TranscriptExtension
    except ImportError:
        raise MissingExtra("a snapshot", "testing") from None
    return request.getfixturevalue("snapshot").use_extension(TranscriptExtension)


def pytest_collect_file(parent: pytest.Collector, file_path: Path) -> pytest.Collector | None:
    wanted = file_path.suffix == ".chat" and "__snapshots__" not in file_path.parts
    return _File.from_parent(parent, path=file_path) if wanted and parent.config.getini("flowkit_app") else None


class _File(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield _Replay.from_parent(self, name=self.path.stem)


class _Replay(pytest.Item):
    def runtest(self) -> None:
        from flowkit.testing.transcripts.lines import read
        from flowkit.testing.transcripts.replay import Player

        try:
            with Player(_app(self.config)) as player:
                difference = player.play(read(self.path)).difference
        except FlowkitError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if difference:
            pytest.fail(difference.describe(self.nodeid.partition("::")[0]), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.path.name


def _app(config: pytest.Config) -> "Bot":
    from flowkit.runtime.loading import load_app

    if not (name := config.getini("flowkit_app")):
        pytest.fail('Name the bot in pytest\'s settings, as in flowkit_app = "bot:agent".', pytrace=False)
    with chdir(config.rootpath):
        return load_app(name)
