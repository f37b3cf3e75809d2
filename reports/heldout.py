"""Render random scenes that nothing was tuned on.

    python reports/heldout.py OUT [--ingredients DIR] [--count N]

Without DIR, faces and rooms are drawn. It holds faces/ (photos or clips) and rooms/ (pictures or .hdr panoramas).
"""

import argparse
from pathlib import Path

from polarcore.simulate.record import holds_scene, write_session
from polarcore.simulate.scene import Scene
from polarcore.simulate.variety import random_scene

FIRST_SEED = 1000
FACE_ORDER = (0, 5, 1, 2, 0, 3, 5, 4)  # the two clips come round twice as often as the four photos


def held_out_scene(seed: int, faces: list[Path], rooms: list[Path]) -> Scene:
    """Every fourth has the drawn face, and every third the drawn room."""
    face = faces[FACE_ORDER[seed * 3 // 4 % len(FACE_ORDER)] % len(faces)] if faces and seed % 4 else None
    room = rooms[(seed * 2 // 3 + seed // 12) % len(rooms)] if rooms and seed % 3 else None
    return random_scene(seed, **{name: path for name, path in (("face", face), ("room", room)) if path})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--ingredients", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--count", type=int, default=20)
    arguments = parser.parse_args()
    folder = arguments.ingredients
    faces, rooms = (sorted((folder / kind).glob("[!.]*")) if folder else [] for kind in ("faces", "rooms"))
    if folder and not (faces and rooms):
        parser.error(f"{arguments.ingredients} needs files in faces/ and rooms/")
    for number in range(arguments.count):
        scene, folder = held_out_scene(FIRST_SEED + number, faces, rooms), arguments.out / f"{number:02}"
        print(folder if holds_scene(folder, scene) else write_session(scene, folder), flush=True)


if __name__ == "__main__":
    main()
