"""Telling footage from other files. Pillow and FFmpeg say what they can read."""

import mimetypes
import os
from functools import cache
from itertools import islice
from pathlib import Path

import av
import pillow_heif
from PIL import Image

from polarcore.errors import InputError
from polarcore.media.container import demux, is_still_format, open_container

_USUAL_SUFFIXES = frozenset({".avi", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mts", ".nut", ".ts", ".webm", ".y4m"})
_TEXT_ART = frozenset({"ansi", "bintext", "idf", "xbin"})  # FFmpeg plays text files as video
_GUESSED = 25  # FFmpeg's score, of 100, for a format that any binary file may resemble


@cache
def image_formats() -> dict[str, str]:
    """Pillow's format for each suffix of a picture that it reads."""
    pillow_heif.register_heif_opener()
    return {
        suffix: format
        for suffix, format in Image.registered_extensions().items()
        if format in Image.OPEN and Image.MIME.get(format, "").startswith("image/")
    }


def is_image(path: Path) -> bool:
    """By its name, so that a damaged one is reported, and a folder of thousands is listed quickly."""
    return path.suffix.lower() in image_formats()


def has_usual_video_name(path: Path) -> bool:
    """Such a file counts as video even if it is damaged, and goes before others of its name, such as a proxy."""
    return path.suffix.lower() in _USUAL_SUFFIXES


def is_video(path: Path) -> bool:
    """Whether a file is named as videos usually are, or else FFmpeg finds video in it."""
    if has_usual_video_name(path):
        return True
    if _is_picture_or_settings(path) or not os.path.isfile(path):  # noqa: PTH113 (it never raises)
        return False
    try:
        with open_container(path) as container:
            if is_still_format(container) or container.format.name == "mjpeg":  # pictures, one after another?
                return len(list(islice(demux(container), 2))) == 2
            return container.probe_score > _GUESSED and any(map(_moves, container.streams.video))
    except InputError:
        return False


def may_be_recording(path: Path) -> bool:
    """Whether a file that cannot be read may be a recording: its name does not say that it is something else."""
    kind = mimetypes.guess_type(f"_{path.suffix}")[0] or ""
    return not _is_picture_or_settings(path) and (not kind or kind.startswith(("video/", "image/")))


def _is_picture_or_settings(path: Path) -> bool:
    return is_image(path) or path.suffix.lower() in (".yaml", ".yml")


def _moves(stream: av.VideoStream) -> bool:
    is_cover = stream.disposition & av.stream.Disposition.attached_pic
    return not is_cover and not (stream.codec_context and stream.codec_context.name in _TEXT_ART)
