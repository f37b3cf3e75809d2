"""Joining encoded segments, and the source's audio, into one MP4 without encoding the picture again."""

from __future__ import annotations

import heapq
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer, OutputContainer

from polarcore.errors import InputError
from polarcore.media.container import open_container
from polarcore.media.source import Sound
from polarcore.media.writer import create_mp4

_COPIED_AUDIO = ("aac", "ac3", "alac", "eac3", "flac", "mp3", "mp3float", "opus", "libopus")
_LOWEST_COPIED_RATE = 16000  # MP4 cannot hold MP3 below this
_AAC_RATES = (8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000, 88200, 96000)
_AAC_BITS_A_CHANNEL = 96_000
_PRIMING_SECONDS = 0.1  # audio decoders need some packets before the first that is heard
_REORDER_DEPTH = 2  # how many frames late x264's B-pyramid can show a frame


def join(
    segments: Sequence[Path], path: Path, times: np.ndarray, time_base: Fraction, sound: Sound | None, trim_end: bool
) -> None:
    """Show the segments' frames at `times`, which count from the view's first frame and end with the clip's end.

    The segments come from `VideoWriter` with the same settings. The result starts at time 0.
    """
    scale = time_base.denominator if time_base.denominator <= 10**6 else 120_000
    steps = np.arange(len(times))
    ticks = np.maximum.accumulate(np.round((times - times[0]) * scale).astype(np.int64) - steps) + steps
    with create_mp4(path) as output, ExitStack() as inputs:
        template = inputs.enter_context(open_container(segments[0])).streams.video[0]
        stream = output.add_stream_from_template(template)
        stream.time_base = Fraction(1, scale)
        tracks = [_video_packets(segments, template.codec_context.extradata, stream, ticks, Fraction(1, scale))]
        if sound:
            span = sound.origin + times[0], sound.origin + times[-1] if trim_end else np.inf
            tracks += _audio_tracks(sound, output, *span, inputs)
        _mux(output, tracks)


def save_sound(sound: Sound, path: Path) -> bool:
    """Copy the audio alone, so that its clock starts at the view's first frame. False if there is none."""
    with open_container(sound.path) as source:
        if not _audio_streams(source):
            return False
    with create_mp4(path) as output, ExitStack() as inputs:
        _mux(output, _audio_tracks(sound, output, sound.origin, np.inf, inputs))
    return True


def _mux(output: OutputContainer, tracks: list[Iterator[av.Packet]]) -> None:
    for packet in heapq.merge(*tracks, key=lambda packet: (packet.dts or 0) * float(packet.time_base)):
        output.mux(packet)


def _video_packets(
    segments: Sequence[Path], extradata: bytes | None, stream: av.VideoStream, ticks: np.ndarray, time_base: Fraction
) -> Iterator[av.Packet]:
    # Decoding times trail the showing times by a fixed number of frames, which holds at any frame spacing.
    decode_ticks = np.r_[np.arange(-_REORDER_DEPTH, 0) * ticks[1], ticks].tolist()
    count = 0
    for segment in segments:
        with open_container(segment) as container:
            if container.streams.video[0].codec_context.extradata != extradata:
                raise InputError(segment, "this segment was encoded with other settings; delete it and run again")
            order = np.argsort(np.argsort([packet.pts or 0 for packet in container.demux(video=0) if packet.size]))
        with open_container(segment) as container:
            for shown, packet in zip(count + order, container.demux(video=0), strict=False):
                packet.stream, packet.time_base = stream, time_base
                packet.pts, packet.dts = int(ticks[shown]), decode_ticks[count]
                packet.duration = int(ticks[shown + 1] - ticks[shown])
                count += 1
                yield packet


def _audio_streams(source: InputContainer) -> list[av.AudioStream]:
    return [stream for stream in source.streams.audio if stream.codec_context and stream.codec_context.sample_rate]


def _audio_tracks(
    sound: Sound, output: OutputContainer, start: float, end: float, inputs: ExitStack
) -> list[Iterator[av.Packet]]:
    """Each audio track from `start` on: copied where MP4 players know its codec, and otherwise as AAC."""
    tracks = []
    for number in range(len(_audio_streams(inputs.enter_context(open_container(sound.path))))):
        source = inputs.enter_context(open_container(sound.path))  # one each, so that tracks are read independently
        stream = _audio_streams(source)[number]
        packets = _audio_packets(source, stream, sound.shifts, start, end)
        if stream.codec_context.name in _COPIED_AUDIO and stream.codec_context.sample_rate >= _LOWEST_COPIED_RATE:
            tracks.append(_copied(packets, output.add_stream_from_template(stream)))
        else:
            tracks.append(_encoded(packets, stream, _add_aac(output, stream)))
    return tracks


def _audio_packets(
    source: InputContainer, stream: av.AudioStream, shifts: Sequence[float], start: float, end: float
) -> Iterator[av.Packet]:
    tick = float(stream.time_base or 1)
    latest, shift, before = -np.inf, 0, None
    with suppress(av.InvalidDataError):
        for packet in source.demux(stream):
            if packet.pts is None:
                continue
            if before is not None and not 0 <= packet.pts - before < 1 / tick:  # follow the video to its next part
                shift = round(shifts[abs((packet.pts - latest) * tick + np.array(shifts)).argmin()] / tick)
            before, packet.pts = packet.pts, packet.pts + shift
            if packet.pts <= latest:
                continue
            if packet.pts * tick >= end:
                return
            latest = packet.pts
            if (packet.pts + (packet.duration or 0)) * tick > start - _PRIMING_SECONDS:
                packet.pts = packet.dts = packet.pts - round(start / tick)
                yield packet


def _copied(packets: Iterator[av.Packet], stream: av.AudioStream) -> Iterator[av.Packet]:
    for packet in packets:
        packet.stream = stream
        yield packet


def _add_aac(output: OutputContainer, like: av.AudioStream) -> av.AudioStream:
    channels = min(like.codec_context.channels, 2)
    rate = like.codec_context.sample_rate
    stream = output.add_stream("aac", rate if rate in _AAC_RATES else 48000, layout=("mono", "stereo")[channels - 1])
    stream.codec_context.bit_rate = _AAC_BITS_A_CHANNEL * channels
    return stream


def _encoded(packets: Iterator[av.Packet], source: av.AudioStream, stream: av.AudioStream) -> Iterator[av.Packet]:
    for packet in packets:
        with suppress(av.InvalidDataError):
            for frame in source.codec_context.decode(packet):
                yield from stream.encode(frame)
    yield from stream.encode(None)
