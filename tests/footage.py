"""Small videos in awkward forms, made with FFmpeg's own conversions so that they check ours."""

from fractions import Fraction

import av
import numpy as np

_FLAGS = av.video.reformatter.Interpolation
EXACT = _FLAGS.BICUBIC | _FLAGS.ACCURATE_RND | _FLAGS.FULL_CHR_H_INT
MATRICES = {1: "ITU709", 2: "ITU601", 5: "ITU601", 6: "ITU601", 9: "BT2020"}
FINE = {
    "libx264": {"crf": "4", "preset": "veryfast", "g": "12"},
    "libx265": {"crf": "4", "preset": "ultrafast", "g": "12", "x265-params": "log-level=none:pools=none"},
    "mjpeg": {"qmin": "1", "qmax": "1"},
}


def pictures(count, width=96, height=64, seed=0):
    """Smooth, colourful uint8 frames with no symmetry, each unlike its neighbours."""
    y, x = np.mgrid[:height, :width]
    rates = np.random.default_rng(seed).uniform(0.02, 0.06, (2, 3))
    phase = x[..., None] * rates[0] + y[..., None] * rates[1] + np.array([0, 2, 4])
    return [(120 + 80 * np.sin(phase + 0.37 * n) * np.cos(0.011 * n)).astype(np.uint8) for n in range(count)]


def write_video(
    path, images, *, codec="libx264", layout="yuv420p", matrix=1, full=False, transfer=2, times=None, fps=30,
    rotation=0, mirrored=False, options=None, container=None, audio=None, audio_start=0.0, aspect=None, primaries=2,
):  # fmt: skip
    """`times` are in seconds. `audio` names a codec, and gets a click at 0.5 s in a silent track."""
    path.parent.mkdir(parents=True, exist_ok=True)
    time_base = Fraction(1, fps) if times is None else Fraction(1, 30_000)
    images = iter(images)
    image = next(images)
    with av.open(str(path), "w", container_options=container or {}) as output:
        stream = output.add_stream(codec, fps, options=FINE.get(codec, {}) | (options or {}))
        encoder = stream.codec_context
        encoder.height, encoder.width = image.shape[:2]
        encoder.pix_fmt, encoder.time_base, encoder.thread_count = layout, time_base, 1
        encoder.colorspace, encoder.color_range, encoder.color_trc = matrix, 1 + full, transfer
        encoder.color_primaries = primaries
        if aspect:
            encoder.sample_aspect_ratio = aspect
        if rotation or mirrored:
            stream.set_display_rotation(rotation, hflip=mirrored)
        sound = output.add_stream(audio, 48000, layout="mono") if audio else None
        count = 0
        while image is not None:
            frame = av.VideoFrame.from_ndarray(
                np.ascontiguousarray(image), "rgb24" if image.itemsize == 1 else "rgb48le"
            ).reformat(
                format=layout,
                dst_colorspace=MATRICES.get(matrix),
                dst_color_range="JPEG" if full else "MPEG",
                interpolation=EXACT,
            )
            frame.pts, frame.time_base = count if times is None else round(times[count] / time_base), time_base
            output.mux(stream.encode(frame))
            image, count = next(images, None), count + 1
        output.mux(stream.encode(None))
        if sound:
            samples = np.zeros((1, round((count / fps - audio_start) * 48000)), np.float32)
            samples[0, round((0.5 - audio_start) * 48000) :][:24] = 0.8
            frame = av.AudioFrame.from_ndarray(samples, "flt", "mono")
            frame.sample_rate, frame.pts, frame.time_base = 48000, round(audio_start * 48000), Fraction(1, 48000)
            output.mux(sound.encode(frame) + sound.encode(None))
    return path


def as_hdr(light, transfer):
    """BT.709 light, 1 at white, as the 16-bit BT.2020 signal of BT.2100: HLG if `transfer` is 18, and PQ if 16."""
    light = light @ np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]]).T
    if transfer == 18:
        scene = light * 0.265
        signal = np.where(scene < 1 / 12, np.sqrt(3 * scene), 0.178833 * np.log(abs(12 * scene - 0.284669)) + 0.559911)
    else:
        power = (light * 0.0203) ** 0.1593017578125
        signal = ((0.8359375 + 18.8515625 * power) / (1 + 18.6875 * power)) ** 78.84375
    return np.rint(65535 * signal.clip(0, 1)).astype(np.uint16)


def played(path):
    """(times, uint8 RGB frames), as a player shows them."""
    with av.open(str(path)) as container:
        frames = list(container.decode(video=0))
    convert = {"format": "rgb24", "interpolation": EXACT}
    images = [frame.reformat(src_colorspace=MATRICES[frame.colorspace], **convert).to_ndarray() for frame in frames]
    return np.array([frame.time for frame in frames]), images


def click_time(path):
    """When the click of `write_video` is heard."""
    with av.open(str(path)) as container:
        loudest = max(container.decode(audio=0), key=lambda frame: abs(frame.to_ndarray().astype(float)).max())
    return loudest.time + abs(loudest.to_ndarray()[0].astype(float)).argmax() / loudest.sample_rate


def psnr(a, b):
    return 10 * np.log10(255**2 / max(np.mean((np.asarray(a, float) - b) ** 2), 1e-9))


def head_pose(seconds, view=0, seed=0, size=1.0, noise=0.08):
    """(frame, 4) poses of wandering glasses, 120 pixels between the lenses, with parallax and tracking noise."""
    rng = np.random.default_rng(seed)
    rates, phases = rng.uniform(0.05, 0.9, (4, 12)), rng.uniform(0, 2 * np.pi, (4, 12))
    waves = np.sin(2 * np.pi * rates * seconds[:, None, None] + phases) / (0.3 + rates)
    x, y, roll, depth = size * waves.sum(axis=2).T * np.array([[3], [1.5], [0.3], [0.003]])
    centre = (x + (50, -50)[view]) * (1 + depth) * (1, 1.03)[view]
    pose = np.column_stack([640 + centre, 360 + 6 * view + y, 60 * (1 + depth), roll])
    return pose + np.random.default_rng([seed, view]).normal(0, noise, pose.shape)
