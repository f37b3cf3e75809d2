"""Render the sessions that no method was tuned on, from a folder of real faces and rooms.

    python reports/heldout.py INGREDIENTS OUT [NAME...]

INGREDIENTS holds faces/ (photos or clips) and rooms/ (pictures or .hdr panoramas), each taken in name order.
"""

import argparse
from pathlib import Path
from typing import Any

from polarcore.simulate.record import write_session
from polarcore.simulate.scene import Scene

# name: which face, which room, and how the scene differs from the default
SESSIONS: dict[str, tuple[int, int, dict[str, Any]]] = {
    "ordinary": (3, 3, {}),
    "faint": (5, 2, {"glare": 0.35, "rim_shape": "square", "rim_colour": (0.3, 0.17, 0.1), "markers": False}),
    "bright": (0, 0, {"glare": 2.5, "screen": False, "swapped_filters": True, "rim_shape": "aviator", "motion": 1.5}),
    "noisy": (2, 3, {"glare": 0.6, "noise": 3, "exposure": 0.6, "rim_shape": "round", "rim_width": 2.5}),
    "offset": (4, 2, {"shutter_offset": 0.4, "rim_colour": (0.5, 0.1, 0.12), "rim_width": 4.5, "markers": False}),
    "unmarked": (1, 1, {"markers": False, "outlines": False, "calibration": False, "filter_cancelled": True}),
    "no-glare": (0, 1, {"glare": 0}),
    "long": (1, 0, {"frames": 600, "head_turn": 16, "motion": 1.2}),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ingredients", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(SESSIONS)}; all by default")
    arguments = parser.parse_args()
    faces, rooms = (sorted((arguments.ingredients / kind).glob("[!.]*")) for kind in ("faces", "rooms"))
    if not (faces and rooms):
        parser.error(f"{arguments.ingredients} needs files in faces/ and rooms/")
    if unknown := set(arguments.names) - SESSIONS.keys():
        parser.error(f"no such session: {', '.join(sorted(unknown))}")
    for seed, (name, (face, room, options)) in enumerate(SESSIONS.items(), start=301):
        if name in (arguments.names or SESSIONS):
            scene = Scene(seed=seed, face=faces[face % len(faces)], room=rooms[room % len(rooms)], **options)
            print(write_session(scene, arguments.out / name), flush=True)


if __name__ == "__main__":
    main()
