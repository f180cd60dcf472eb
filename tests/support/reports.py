"""Coverage reports held in memory."""

from functools import partial
from io import BytesIO

from mergeward_core.coverage.reports import Report


def report(name, content, **options):
    return Report(
        name, partial(BytesIO, content.encode() if isinstance(content, str) else content), **options
    )


def lcov(files):
    """Each writer takes pairs of a name and its marks: `+` ran, `-` did not, and a space is not listed."""
    return "".join(f"SF:{name}\n{_rows('DA:{},{}' + chr(10), marks)}end_of_record\n" for name, marks in files)


def cobertura(files, sources=()):
    roots = "".join(f"<source>{source}</source>" for source in sources)
    row = '<line number="{}" hits="{}"/>'
    classes = "".join(
        f'<class filename="{name}"><lines>{_rows(row, marks)}</lines></class>' for name, marks in files
    )
    return f"<coverage><sources>{roots}</sources><packages><package>{classes}</package></packages></coverage>"


def jacoco(files, name="report"):
    """A name may start with `GROUP:`."""
    parts = []
    for path, marks in files:
        group, _, path = path.rpartition(":")
        package, _, file = path.rpartition("/")
        rows = _rows('<line nr="{}" mi="1" ci="{}"/>', marks)
        part = f'<package name="{package}"><sourcefile name="{file}">{rows}</sourcefile></package>'
        parts.append(f'<group name="{group}">{part}</group>' if group else part)
    return f'<report name="{name}">{"".join(parts)}</report>'


def go_profile(files):
    return "mode: set\n" + "".join(_rows(name + ":{0}.1,{0}.9 1 {1}\n", marks) for name, marks in files)


def marks_of(lines):
    """The reverse of what the writers take."""
    marks = dict.fromkeys(lines.missing, "-") | dict.fromkeys(lines.covered, "+")
    return "".join(marks.get(line, " ") for line in range(1, max(marks, default=0) + 1))


def _rows(row, marks):
    return "".join(row.format(line, int(mark == "+")) for line, mark in enumerate(marks, 1) if mark != " ")
