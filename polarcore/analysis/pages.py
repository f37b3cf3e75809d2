"""HTML from templates that escape by default, with styles and scripts inlined so that a page stands alone."""

from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup


def render_page(package: str, template: str, /, **context: Any) -> str:
    """Fill one of a package's `templates/`, which may extend `base.html` and inline its `static(name)` files."""
    return _environment(package).get_template(template).render(context)


@cache
def _environment(package: str) -> jinja2.Environment:
    packages = (package, "polarcore.analysis")

    def static(name: str) -> Markup:
        paths = (files(owner) / "static" / name for owner in packages)
        return Markup(next(path for path in paths if path.is_file()).read_text(encoding="utf-8"))

    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(owner) for owner in packages]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals["static"] = static
    return environment
