"""Users' words in Matplotlib figures: any length, any script."""

import textwrap
import unicodedata
from functools import cache

from matplotlib import font_manager

DEFAULT_FONT = "DejaVu Sans"


def wrap(text: str, width: int, max_lines: int = 4) -> str:
    """Lines of at most `width` Latin letters. An East Asian character takes the room of two."""
    wide = any(unicodedata.east_asian_width(character) in "WF" for character in text)
    return textwrap.fill(text, max(width // (1 + wide), 2), max_lines=max_lines, placeholder="…")


def fonts_for(text: str) -> list[str] | None:
    """Installed font families that between them hold every character of `text`, or None if there are none."""
    families, missing = [DEFAULT_FONT], {ord(character) for character in text if not character.isspace()}
    missing -= _characters(DEFAULT_FONT)
    # Matplotlib's Last Resort font claims every character, and draws each as a box.
    others = (name for name in sorted(font_manager.get_font_names()) if "Last Resort" not in name)
    while missing and (family := next(others, None)):
        if missing & _characters(family):
            families.append(family)
            missing -= _characters(family)
    return None if missing else families


@cache
def _characters(family: str) -> frozenset[int]:
    path = font_manager.findfont(font_manager.FontProperties(family=[family]))
    return frozenset(font_manager.get_font(path).get_charmap())
