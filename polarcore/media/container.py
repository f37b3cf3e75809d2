"""Opening a file with FFmpeg, and reading its packets."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import av
from av.container import InputContainer
from av.format import Flags

from polarcore.errors import InputError


@contextmanager
def open_container(path: Path, format: str | None = None, position: int = 0) -> Iterator[InputContainer]:
    """Open a local file for reading, from a byte on. A playlist posing as a video cannot reach the network."""
    options = {"protocol_whitelist": "file", "skip_initial_bytes": str(position)}
    try:
        container = av.open(f"file:{path}", format=format, container_options=options)
    except (av.InvalidDataError, av.EOFError) as error:
        raise InputError(path, "not a readable video: it is cut off, damaged or another kind of file") from error
    except av.FFmpegError as error:
        raise InputError(path, f"cannot be read: {error.strerror}") from error
    with container:
        yield container


def video_stream(container: InputContainer) -> av.VideoStream:
    """The main picture, not a cover image."""
    stream = container.streams.best("video")
    return stream if isinstance(stream, av.VideoStream) else container.streams.video[0]


def demux(container: InputContainer, *streams: av.VideoStream) -> Iterator[av.Packet]:
    """Packets up to the end, or to where the file stops making sense."""
    with suppress(av.InvalidDataError):
        yield from (packet for packet in container.demux(*streams) if packet.size)


def is_bare(container: InputContainer) -> bool:
    """Whether this is a codec's output with nothing around it, for which FFmpeg makes up a rate."""
    return bool(container.format.flags & Flags.no_timestamps.value) or is_still_format(container)


def is_still_format(container: InputContainer) -> bool:
    return container.format.name.endswith("_pipe") or container.format.name == "image2"


def may_restart(container: InputContainer) -> bool:
    """Whether the format lets its clock jump, as transport streams do. Such a file declares no length."""
    return bool(container.format.flags & Flags.ts_discont.value)
