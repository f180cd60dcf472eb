"""The classes that a Maven build tells JaCoCo to exclude."""

import posixpath
import re
from collections.abc import Callable
from functools import partial

from mergeward_core.coverage.globs import glob_matches
from mergeward_core.coverage.omissions.settings import Pattern, Settings


def read(text: Callable[[str], str]) -> Settings | None:
    # Exclusions under <rules> only spare a class from JaCoCo's own threshold; it stays in the report.
    pom = re.sub(r"<!--.*?(?:-->|\Z)|<rules>.*?(?:</rules>|\Z)", "", text("pom.xml"), flags=re.DOTALL)
    plugins = [part.partition("</plugin>")[0] for part in pom.split("<plugin>")[1:]]
    globs = [
        glob.strip()
        for plugin in plugins
        if "jacoco-maven-plugin" in plugin
        for glob in re.findall(r"<exclude>([^<]+)</exclude>", plugin)
    ]
    return Settings("pom.xml", [Pattern(glob, partial(_matches, glob)) for glob in globs]) if globs else None


def _matches(glob: str, path: str) -> bool:
    """The patterns name class files, by their path from the source root."""
    from_root = re.sub(r"^.*?src/main/\w+/", "", path)
    return glob_matches(glob, f"{posixpath.splitext(from_root)[0]}.class")
