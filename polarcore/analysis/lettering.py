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
    families: list[str] = []
    missing = {ord(character) for character in text if not character.isspace()}
    # Matplotlib's Last Resort font claims every character, and draws each as a box.
    fonts = [font for font in font_manager.fontManager.ttflist if font.weight == 400 and "Last Resort" not in font.name]
    for font in sorted(fonts, key=lambda font: (font.name != DEFAULT_FONT, font.style != "normal", font.name)):
        if not families or missing & _characters(font.fname):
            families.append(font.name)
            missing -= _characters(font.fname)
        if not missing:
            return families
    return None


@cache
def _characters(path: str) -> frozenset[int]:
    return frozenset(font_manager.get_font(path).get_charmap())
