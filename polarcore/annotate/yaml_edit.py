"""Changing one top-level entry of a YAML file that a person wrote, and no other line of it."""

import io
import textwrap
from collections.abc import Callable, Iterable
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode

from polarcore.session.typed import plain_key

BOM = "\ufeff"


def key_as_typed(keys: Iterable[Any], key: str) -> Any:
    return next((typed for typed in keys if plain_key(typed) == key), key)


def edit_entry(text: str, key: str, change: Callable[[Any], Any]) -> str:
    """Pass the entry's value (None if absent) through `change`. A result of None removes the entry.

    A round trip keeps comments but not indentation or line ends, so only the entry's own lines make one.
    """
    lines = io.StringIO(text.removeprefix(BOM), newline="").readlines()
    ending = "\r\n" if "\r\n" in text else "\n"
    try:
        start, stop, indent = _locate("".join(lines), key, len(lines))
        entry = _round_trip(textwrap.dedent("".join(lines[start:stop]).replace("\r\n", "\n")), key, change)
    except YAMLError:
        raise ValueError(f"`{key}` uses YAML anchors from elsewhere in the file; write it out in full") from None
    if start and not lines[start - 1].endswith("\n"):
        lines[start - 1] += ending
    lines[start:stop] = [textwrap.indent(entry, " " * indent).replace("\n", ending)]
    return BOM * text.startswith(BOM) + "".join(lines)


def _locate(text: str, key: str, line_count: int) -> tuple[int, int, int]:
    """The entry's first line, the line after its last, and its indent. An absent entry goes at the end."""
    root = YAML(typ="base", pure=True).compose(text)
    if not isinstance(root, MappingNode):
        return line_count, line_count, 0
    if root.flow_style:  # as in JSON, where entries need not have lines of their own
        return root.start_mark.line, root.end_mark.line + 1, 0
    for name, value in root.value:
        if plain_key(name.value) == key:
            is_empty = value.value == ""
            return name.start_mark.line, _last_line(name if is_empty else value) + 1, name.start_mark.column
    end = line_count if root.end_mark.index >= len(text) else root.end_mark.line
    return end, end, root.start_mark.column


def _last_line(node: Node) -> int:
    """A block's own end mark lies past the comments that follow it, which belong to the next entry."""
    if isinstance(node, ScalarNode) or getattr(node, "flow_style", False):
        return node.end_mark.line
    return _last_line(node.value[-1][1] if isinstance(node, MappingNode) else node.value[-1])


def _round_trip(fragment: str, key: str, change: Callable[[Any], Any]) -> str:
    yaml = YAML()
    yaml.preserve_quotes, yaml.width = True, 100_000
    yaml.indent(mapping=2, sequence=4, offset=2)
    entries = yaml.load(fragment) or {}
    key = key_as_typed(entries, key)
    entries[key] = change(entries.get(key))
    if entries[key] is None:
        del entries[key]
    written = io.StringIO()
    if entries:
        yaml.dump(entries, written)
    return written.getvalue()
