"""A syrupy extension that stores each conversation as a transcript in its own file."""

from typing import Any

from syrupy.extensions.single_file import SingleFileSnapshotExtension, WriteMode

from flowkit.testing.chat import Chat
from flowkit.testing.transcripts.lines import BadTranscript, parse, text_of


class TranscriptExtension(SingleFileSnapshotExtension):
    file_extension = "chat"
    _write_mode = WriteMode.TEXT

    def serialize(self, data: Any, **options: Any) -> str:
        if not isinstance(data, Chat):
            raise TypeError(f"chat_snapshot is compared with a Chat, not with {type(data).__name__}.")
        return data.transcript

    def matches(self, *, serialized_data: Any, snapshot_data: Any) -> bool:
        """Compare two transcripts, ignoring comments and an editor's changes to line endings and spaces."""
        try:
            return _plain(serialized_data) == _plain(snapshot_data)
        except BadTranscript:
            return False


def _plain(transcript: str) -> str:
    return text_of([line for line in parse(transcript, "the snapshot") if line.kind != "#"])
