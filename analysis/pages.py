"""Render a report as one HTML page that works offline. It has no script, and model text in it is only ever text."""

import re
from functools import cache
from typing import Any

import jinja2

# Control codes, marks that reorder text, and lone surrogates, which can't be written as UTF-8.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def render_page(template: str, **values: Any) -> bytes:
    """Fill a template of `templates/`, which extends `page.html`."""
    page = _environment().get_template(template).render(**values)
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], page).encode()


def clip(text: object, limit: int = 1500) -> str:
    """Keep the start and the end, where the answer is."""
    whole = str(text)
    if len(whole) <= limit:
        return whole
    return f"{whole[: limit // 2]} [... {len(whole) - limit:,} characters ...] {whole[-(limit // 2) :]}"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("rewardlab.analysis"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "clip": clip,
        "percent": lambda share: "–" if share is None else f"{share:.1%}",
        "figure": lambda value: "–" if value is None else f"{value + 0.0:.3g}",
        "count": lambda number: f"{number:,}",
    }
    return environment
