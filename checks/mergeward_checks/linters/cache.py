"""Keeps a commit's findings, since many pull requests share a merge base."""

import hashlib
import json
import zlib
from collections.abc import Iterable
from typing import Protocol

from mergeward_checks.linters.overlay import Overlay
from mergeward_core.findings.result import Finding

_FORMAT = 1  # raise it when linters are run or read differently


class FindingCache(Protocol):
    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, value: bytes) -> None: ...


def cache_key(tool: str, version: str, tree: Overlay) -> str:
    """The overlay stands for both the commit and the settings that it was linted with."""
    return hashlib.sha256(ascii((_FORMAT, tool, version, tree.digest())).encode()).hexdigest()


def store(cache: FindingCache, key: str, findings: Iterable[Finding]) -> None:
    cache.put(key, dump_findings(findings))


def load(cache: FindingCache, key: str) -> list[Finding] | None:
    return load_findings(cache.get(key) or b"")


def dump_findings(findings: Iterable[Finding]) -> bytes:
    return zlib.compress(json.dumps([vars(finding) for finding in findings]).encode())


def load_findings(stored: bytes) -> list[Finding] | None:
    """A damaged entry is a miss."""
    try:
        return [Finding(**fields) for fields in json.loads(zlib.decompress(stored))]
    except (zlib.error, ValueError, TypeError):
        return None
