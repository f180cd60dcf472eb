"""Requests for a version, as version files, manifests and workflows write them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

Version = tuple[int, ...]
_NO_LIMIT: Version = (10**9,)
_LONGEST = 200
_NEWEST = ("latest", "stable", "current", "node", "lts", "lts/*", "lts/latest")
_NODE_LTS = "argon boron carbon dubnium erbium fermium gallium hydrogen iron jod krypton"  # 4, 6, 8 …
_NAMED = {f"lts/{name}": str(4 + 2 * index) for index, name in enumerate(_NODE_LTS.split())}
_BEFORE_NUMBER = re.compile(
    r"^(go|c?python|ruby|node|(adopt)?openjdk|temurin|zulu|corretto|liberica|microsoft|oracle)[-@]?(?=\d)"
)
_AFTER_NUMBER = re.compile(r"(?<=[\dx])(\+[\w.]+|-?(dev|alpha|beta|rc|preview|ea|p(?=\d))[\d.]*|-0\b)")
_COMPARISON = re.compile(r"[\s,]*+(>=|<=|~=|~>|==|!=|[<>=^~])?\s*v?(\d+(?:\.\d+)*|[x*])(?:\.[x*])*[\s,]*")


@dataclass(frozen=True)
class Wanted:
    ranges: tuple[tuple[Version, Version], ...] = (((), _NO_LIMIT),)  # each from, and up to but without
    excluded: tuple[Version, ...] = ()
    newest: bool = False  # `stable` and the like
    even_major: bool = False  # Node's long-term support

    def allows(self, version: Version) -> bool:
        padded = (*version, 0, 0)
        return (
            any(low <= padded < high for low, high in self.ranges)
            and not any(version[: len(start)] == start for start in self.excluded)
            and not (self.even_major and version[0] % 2)
        )

    @property
    def lowest(self) -> Version:
        return min(low for low, _ in self.ranges)

    @property
    def open_ended(self) -> bool:
        return any(high == _NO_LIMIT for _, high in self.ranges)

    def widened(self, series: int) -> "Wanted":
        """Also the rest of each release series, whose name is a version's first `series` numbers."""
        ranges = (
            (low[:series], _after(high[:series]) if any(high[series:]) else high) for low, high in self.ranges
        )
        return replace(self, ranges=tuple(ranges))


def parse_version(text: str) -> Version | None:
    """None for a pre-release, or anything else that is not only numbers."""
    return tuple(map(int, text.split("."))) if re.fullmatch(r"[0-9]{1,8}(\.[0-9]{1,8})*", text) else None


def show(version: Version) -> str:
    return ".".join(map(str, version))


def parse_wanted(text: str) -> Wanted | None:
    """None where it names no release of the usual implementation, as `system` and `pypy3.10` do not."""
    text = text.strip().lower()
    if len(text) > _LONGEST or not text.isascii():
        return None
    if text in _NEWEST:
        return Wanted(newest=True, even_major=text.startswith("lts"))
    text = _AFTER_NUMBER.sub("", _BEFORE_NUMBER.sub("", _NAMED.get(text, text)))
    ranges, excluded = [], []
    for alternative in re.split(r"\|\|?", text):
        comparisons = _comparisons(re.sub(r"(?<!\S)(\S++) +- +(\S+)", r">=\1 <=\2", alternative))
        if not comparisons:
            return None
        excluded += [version for sign, version in comparisons if sign == "!="]
        lows, highs = zip(*(_range(*each) for each in comparisons), strict=True)
        ranges.append((max(lows), min(highs)))
    return Wanted(tuple(ranges), tuple(excluded))


def choose(wanted: Wanted, versions: Iterable[Version], usual: Version = ()) -> Version | None:
    """The newest. A mere minimum gets the `usual` series or the first above it, which more code works on."""
    allowed = sorted(filter(wanted.allows, versions))
    if usual and wanted.open_ended and not wanted.newest:
        first = next((each[: len(usual)] for each in allowed if each >= usual), None)
        allowed = [each for each in allowed if each[: len(usual)] == first] or allowed
    return allowed[-1] if allowed else None


def nearest(wanted: Wanted, versions: Iterable[Version], series: int) -> Version | None:
    """Of the same release series: the next newer, or else the newest."""
    allowed = sorted(filter(wanted.widened(series).allows, versions))
    return next((each for each in allowed if each >= wanted.lowest), allowed[-1] if allowed else None)


def _comparisons(text: str) -> list[tuple[str, Version]]:
    found, position = [], 0
    while position < len(text):
        match = _COMPARISON.match(text, position)
        if not match:
            return []
        found.append((match[1] or "=", parse_version(match[2]) or ()))
        position = match.end()
    return found


def _range(sign: str, version: Version) -> tuple[Version, Version]:
    if not version or sign == "!=":
        return (), _NO_LIMIT
    return {
        ">=": (version, _NO_LIMIT),
        ">": (_after(version), _NO_LIMIT),
        "<": ((), version),
        "<=": ((), _after(version)),
        "^": (version, _after(version[:1])),
        "~": (version, _after(version[:2])),
        "~=": (version, _after(version[:-1] or version)),
        "~>": (version, _after(version[:-1] or version)),
    }.get(sign, (version, _after(version)))


def _after(version: Version) -> Version:
    return (*version[:-1], version[-1] + 1)
