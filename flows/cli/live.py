"""`polarcore live`."""

import signal
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from polarcore.errors import PolarcoreError

if TYPE_CHECKING:
    from polarcore.live.run import Run

_say = partial(typer.echo, err=True)  # Standard output may carry the video.


class Layout(StrEnum):
    SIDE_BY_SIDE = "side-by-side"
    TOP_BOTTOM = "top-bottom"


class Picture(StrEnum):
    LEFT = "left"
    RIGHT = "right"
    SIDE_BY_SIDE = "side-by-side"
    ANAGLYPH = "anaglyph"


def live(
    left: Annotated[str, typer.Argument(metavar="LEFT", help="A camera, stream or file; or a session, by itself.")],
    right: Annotated[str | None, typer.Argument(metavar="[RIGHT]", help="The other camera's.")] = None,
    record: Annotated[Path | None, typer.Option(metavar="DIR", help="Save the untouched footage as a session.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Save the enhanced left.mp4 and right.mp4.")] = None,
    to: Annotated[str | None, typer.Option(metavar="TARGET", help="Send to a stream, a v4l2 device or a file.")] = None,
    view: Annotated[Picture, typer.Option(case_sensitive=False, help="What --to sends.")] = Picture.LEFT,
    to_format: Annotated[str | None, typer.Option(metavar="NAME", help="FFmpeg's format for --to.")] = None,
    layout: Annotated[Layout | None, typer.Option(case_sensitive=False, help="How LEFT holds both views.")] = None,
    calibration: Annotated[Path | None, typer.Option(metavar="FILE", help="From `polarcore calibrate`.")] = None,
    offset: Annotated[float | None, typer.Option(help="Seconds by which RIGHT started after LEFT.")] = None,
    input_format: Annotated[str | None, typer.Option(metavar="NAME", help="FFmpeg's format for the sources.")] = None,
    input_option: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="For FFmpeg, such as video_size=1280x720.")
    ] = None,
    unpaced: Annotated[bool, typer.Option("--unpaced", help="Take every frame of files, with no page.")] = False,
    loop: Annotated[bool, typer.Option("--loop", help="Play files again and again.")] = False,
    port: Annotated[int, typer.Option(help="The page's port on this computer.", show_default="any free one")] = 0,
) -> None:
    """Enhance two cameras as they run, with a page for setting up the rig."""
    import cv2

    from polarcore.files import local_path
    from polarcore.live.request import Request
    from polarcore.live.run import Run
    from polarcore.live.sources import Address
    from polarcore.live.status import summary
    from polarcore.session.calibration import Calibration
    from polarcore.session.typed import read_model

    if wrong := [option for option in input_option or () if "=" not in option]:
        raise PolarcoreError(f"--input-option {wrong[0]}: write it as KEY=VALUE")
    options = dict(option.split("=", 1) for option in input_option or ())
    request = Request(
        [Address("pipe:0" if name == "-" else name, input_format, options) for name in (left, right) if name],
        layout=layout and layout.value,
        calibration=read_model(calibration.expanduser(), Calibration) if calibration else None,
        offset=offset,
        record=record and local_path(record),
        out=out and local_path(out),
        to=Address("pipe:1" if to == "-" else to, to_format) if to else None,
        picture=view.value,
        paced=not unpaced,
        loop=loop,
    )
    cv2.setNumThreads(1)  # Its idle threads spin, on cores that ours need.
    _interrupt_once()
    run = Run(request)
    try:
        with run:
            _attend(run, port)
    except KeyboardInterrupt:
        if unpaced or not run.pairs:  # Otherwise this is the usual way to end.
            raise typer.Exit(130) from None
    _say(summary(run))
    if record:
        _say(f"Recorded in {record}. `polarcore process` takes that folder.")
    if out:
        _say(f"The enhanced views are in {out}.")
    if not run.enhanced_pairs:
        _say("Nothing was enhanced: no glasses with a lens dark in each view were seen for long enough.")


def _attend(run: "Run", port: int) -> None:
    """Start the frames, and tell of sources and outputs that go and come back."""
    if run.request.paced:
        from polarcore.live.page import serve_page

        _say(f"Open {serve_page(run, port)}/ in a browser. Press Ctrl-C here to stop.")
    run.start()
    told: list[str] = []
    while not run.wait(0.1):
        troubles = run.troubles()
        for trouble in troubles:
            if trouble not in told:
                _say(trouble)
        if told and not troubles:
            _say("Picked up again.")
        told = troubles


def _interrupt_once() -> None:
    """A second Ctrl-C must not cut short the closing of the files, which takes a moment."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        numbers.append(signal.SIGHUP)

    def interrupt(*_: object) -> None:
        for number in numbers:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in numbers:
        signal.signal(number, interrupt)
