"""Video that is untagged, HDR or anamorphic, and stills with profiles, pages and tiles."""

import struct
from fractions import Fraction

import av
import cv2
import numpy as np
import pillow_heif
import pytest
from footage import as_hdr, pictures, played, psnr, write_video
from PIL import Image, ImageCms

from polarcore.media.finish import OUTPUT, Finisher
from polarcore.media.pixels import to_rgb, to_rgb8
from polarcore.media.tags import ColourOverride
from polarcore.media.view import open_view
from polarcore.media.writer import VideoWriter
from polarcore.model.colour import Curve

IMAGES = pictures(5)
SRGB = Curve.named("srgb")
TO_P3 = np.array([[0.8225, 0.1775, 0], [0.0332, 0.9668, 0], [0.0171, 0.0724, 0.9105]])


def shown(view):
    return [to_rgb8(frame.planes, view.format) for frame in view.frames()]


@pytest.mark.parametrize(
    ("size", "matrix"), [((640, 360), "bt601"), ((720, 576), "bt601"), ((1280, 360), "bt709"), ((360, 640), "bt709")]
)
def test_an_untagged_matrix_goes_by_the_size(tmp_path, size, matrix):
    view = open_view(write_video(tmp_path / "a.mp4", pictures(1, *size), matrix=2))
    assert view.format.matrix == matrix
    assert f"untagged, so {matrix} is assumed" in view.source.notes[0]


def test_the_user_can_overrule_the_tags(tmp_path):
    path = write_video(tmp_path / "a.mp4", IMAGES, transfer=9)
    view = open_view(path, colour=ColourOverride("bt601", "full", "gamma22"))
    assert (view.format.matrix, view.format.full_range, view.format.transfer) == ("bt601", True, "gamma22")
    assert view.fingerprint != open_view(path, colour=ColourOverride(transfer="gamma22")).fingerprint


@pytest.mark.parametrize(("stored", "turns"), [((72, 64), 0), ((96, 48), 0), ((48, 96), 1)])
@pytest.mark.parametrize("full", [False, True])
def test_pixels_that_are_not_square_keep_their_shape(tmp_path, stored, turns, full):
    lying = np.ascontiguousarray(np.rot90(IMAGES[0], -turns))
    aspect = Fraction(lying.shape[1], lying.shape[0]) / Fraction(*stored)
    squeezed = cv2.resize(lying, stored, interpolation=cv2.INTER_AREA)
    view = open_view(write_video(tmp_path / "a.mp4", [squeezed], aspect=aspect, rotation=90 * turns, full=full))
    assert psnr(shown(view)[0], IMAGES[0]) > 40


def hdr_view(path, light, transfer, layout="yuv420p10le"):
    tags = {"transfer": transfer, "matrix": 9, "primaries": 9}
    return open_view(write_video(path, [as_hdr(light, transfer)], codec="ffv1", layout=layout, **tags))


def test_the_standards_levels():
    assert Curve.named("hlg").to_light([0.38, 0.75, 1]) == pytest.approx([0.18, 1, 3.774], rel=0.01)
    assert 203 * Curve.named("pq").to_light([0.5081, 0.5806, 0.7518, 1]) == pytest.approx(
        [100, 203, 1e3, 1e4], rel=0.01
    )


@pytest.mark.parametrize("transfer", [18, 16])
def test_hdr_gives_linear_light_with_its_headroom(tmp_path, transfer):
    light = 5 * SRGB.to_light(IMAGES[0] / 255)
    view = hdr_view(tmp_path / "a.mkv", light, transfer, "yuv444p12le")
    read = Curve.named(view.format.transfer).to_light(to_rgb(next(view.frames()).planes, view.format))
    assert light.max() > 2.5
    assert read == pytest.approx(light, rel=0.03, abs=0.01)


@pytest.mark.parametrize(("transfer", "layout"), [(18, "yuv420p10le"), (16, "yuv420p10le"), (18, "yuv420p")])
@pytest.mark.parametrize("gain", [1, 2.5])
def test_hdr_is_shown_and_delivered_as_standard_range(tmp_path, transfer, layout, gain):
    light = SRGB.to_light(IMAGES[0] / 255)
    view = hdr_view(tmp_path / "a.mkv", light, transfer, layout)
    format, planes, wanted = view.format, next(view.frames()).planes, 255 * SRGB.to_code(gain * light)
    finish = Finisher(format, gain * np.eye(3), Curve(Curve.named(format.transfer).samples.tolist()))
    with VideoWriter(tmp_path / "b.mp4", 96, 64, 30, crf=1, transfer=format.transfer, primaries=9) as writer:
        writer.write_planes(finish(planes))
    assert psnr(shown(view)[0], IMAGES[0]) > 38
    assert psnr(255 * finish.apply(to_rgb(planes, format)), wanted) > 36
    assert psnr(played(tmp_path / "b.mp4")[1][0], wanted) > 36
    assert open_view(tmp_path / "b.mp4").format == OUTPUT


def display_p3():
    """The sRGB profile with Display P3's colorants, which is all that they differ by."""
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    colorants = {b"r": (0.5151, 0.2412, -0.0011), b"g": (0.2920, 0.6922, 0.0419), b"b": (0.1571, 0.0666, 0.7841)}
    for name, xyz in colorants.items():
        (start,) = struct.unpack_from(">I", profile, profile.index(name + b"XYZ") + 4)
        struct.pack_into(">3i", profile, start + 8, *(round(65536 * value) for value in xyz))
    return bytes(profile)


IN_P3 = SRGB.to_code(SRGB.to_light(IMAGES[0] / 255) @ TO_P3.T)
P3_PHOTO = Image.fromarray(np.rint(255 * IN_P3).astype(np.uint8))


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "heic", "avif"])
def test_a_still_follows_its_icc_profile(tmp_path, suffix):
    pillow_heif.register_heif_opener()
    P3_PHOTO.save(tmp_path / f"a.{suffix}", icc_profile=display_p3(), **({} if suffix == "tif" else {"quality": 97}))
    assert psnr(P3_PHOTO, IMAGES[0]) < 30
    assert psnr(shown(open_view(tmp_path / f"a.{suffix}"))[0], IMAGES[0]) > 37


def test_a_deep_still_follows_its_profile_and_keeps_its_depth(tmp_path):
    tifffile = pytest.importorskip("tifffile")  # scikit-image brings it
    deep = np.rint(65535 * IN_P3).astype(np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", deep, extratags=[(34675, 7, len(display_p3()), display_p3(), True)])
    view = open_view(tmp_path / "a.tif")
    assert psnr(shown(view)[0], IMAGES[0]) > 48
    assert len(np.unique(next(view.frames()).planes[0])) > 1000


@pytest.mark.parametrize("profile", [ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(), b"damaged"])
def test_a_profile_that_says_nothing_changes_nothing(tmp_path, profile):
    Image.fromarray(IMAGES[0]).save(tmp_path / "a.png", icc_profile=profile)
    assert np.array_equal(shown(open_view(tmp_path / "a.png"))[0], IMAGES[0])


def test_a_tiled_heic_is_whole_upright_and_in_its_own_primaries(tmp_path):
    pillow_heif.register_heif_opener()
    exif = Image.Exif()
    exif[0x0112] = 6
    tags = {"color_primaries": 12, "transfer_characteristics": 13, "matrix_coefficients": 6, "full_range_flag": 1}
    lying = P3_PHOTO.resize((192, 128), Image.Resampling.BICUBIC).rotate(90, expand=True)
    lying.save(tmp_path / "a.HEIC", exif=exif.tobytes(), quality=95, tile_size=64, **tags)
    with av.open(str(tmp_path / "a.HEIC")) as container:
        assert len(container.streams.video) >= 6
    assert psnr(cv2.resize(shown(open_view(tmp_path / "a.HEIC"))[0], (96, 64)), IMAGES[0]) > 37


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
def test_each_page_of_a_tiff_is_a_frame_but_its_thumbnail(tmp_path, compression):
    first, *others = map(Image.fromarray, IMAGES)
    first.save(
        tmp_path / "a.tif", save_all=True, append_images=[first.resize((24, 16)), *others], compression=compression
    )
    view = open_view(tmp_path / "a.tif", 25)
    assert view.timestamps == pytest.approx(np.arange(5) / 25)
    assert np.array_equal(shown(view), IMAGES)


@pytest.mark.parametrize("suffix", ["png", "webp"])
def test_an_animated_picture_is_a_video(tmp_path, suffix):
    first, *others = map(Image.fromarray, IMAGES)
    first.save(tmp_path / f"a.{suffix}", save_all=True, append_images=others, duration=40, lossless=True)
    view = open_view(tmp_path / f"a.{suffix}")
    assert view.timestamps == pytest.approx(np.arange(5) / 25)
    assert np.array_equal(shown(view), IMAGES)
    assert np.array_equal(to_rgb8(next(view.frames(3)).planes, view.format), IMAGES[3])
