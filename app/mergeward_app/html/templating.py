"""The one Jinja environment, for the pages and for --html-report."""

import functools
import hashlib
import re
import time
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape

from mergeward_app.html.highlight import highlighted
from mergeward_app.html.treemap import tiles_of
from mergeward_core.base.outcome import Outcome
from mergeward_core.base.text import without_control_codes
from mergeward_core.coverage.result import Ratio
from mergeward_core.explorer.entries import RECENT_COMMITS
from mergeward_core.policy.definition import CheckDefinition
from mergeward_core.render import mutation
from mergeward_core.render.gates import view_of
from mergeward_core.render.gates.coverage.remarks import limit_remarks, remarks
from mergeward_core.render.gates.tests import LABELS, NO_SUITE
from mergeward_core.render.markdown.links import blob_url
from mergeward_core.render.titles import gate_title, result_title
from mergeward_core.render.wording import count, spans, threshold

STATIC = Path(__file__).with_name("static")
UNITS = (("day", 86400), ("hour", 3600), ("minute", 60))


def with_code(sentence: str) -> Markup:
    """Messages put commands and keys in backquotes."""
    return Markup(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", str(escape(sentence))))


def breakable(path: str) -> Markup:
    """A narrow screen then wraps it after a slash."""
    return escape(path).replace("/", Markup("/<wbr>"))


def shown_outcome(check: CheckDefinition, stored: str) -> Outcome:
    """By the check's severity as it is now, which may have been edited since the result."""
    if stored == Outcome.PASSED:
        return Outcome.PASSED
    if check.severity == "warning":
        return Outcome.WARNING
    return Outcome.ERROR if stored == Outcome.ERROR else Outcome.FAILED


def ago(at: float) -> Markup:
    age = time.time() - at
    words = next((f"{count(int(age // size), unit)} ago" for unit, size in UNITS if age >= size), "just now")
    return Markup(
        '<time datetime="{0:%Y-%m-%dT%H:%M:%SZ}" title="{0:%Y-%m-%d %H:%M:%S} UTC">{1}</time>'
    ).format(datetime.fromtimestamp(at, UTC), words)


def moment(at: float, form: str = "%Y-%m-%d %H:%M") -> Markup:
    when = datetime.fromtimestamp(at, UTC)
    return Markup('<time datetime="{:%Y-%m-%dT%H:%M:%SZ}">{} UTC</time>').format(when, when.strftime(form))


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{max(seconds, 0):.1f} s"
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


@functools.cache
def static_url(name: str) -> str:
    """It changes with the file, so that no browser keeps an old one after an upgrade."""
    return f"/static/{name}?v={hashlib.sha256((STATIC / name).read_bytes()).hexdigest()[:10]}"


TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=StrictUndefined,
)
TEMPLATES.globals.update(
    NO_SUITE=NO_SUITE,
    RECENT_COMMITS=RECENT_COMMITS,
    Ratio=Ratio,
    TEST_LABELS=LABELS,
    shown_outcome=shown_outcome,
    blob_url=blob_url,
    gate_title=gate_title,
    mutants=mutation,
    limit_remarks=limit_remarks,
    remarks=remarks,
    result_title=result_title,
    static_url=static_url,
    tiles_of=tiles_of,
    view_of=view_of,
)
TEMPLATES.filters.update(
    ago=ago,
    breakable=breakable,
    counted=count,
    duration=duration,
    highlighted=highlighted,
    moment=moment,
    number="{:,}".format,
    plain=without_control_codes,
    segment=functools.partial(quote, safe=""),
    spans=spans,
    threshold=threshold,
    with_code=with_code,
)
