"""What the probe is told: which files to measure and report, and where to write."""

import json
import posixpath
import re
from collections.abc import Sequence
from functools import cached_property

from mergeward_checks.suites.ecosystems.python import projects
from mergeward_checks.suites.ecosystems.session import SuiteSession
from mergeward_core.coverage.omissions import Omissions
from mergeward_core.project.classify import is_product, is_test
from mergeward_core.project.evidence.places import Places
from mergeward_core.project.evidence.tests import TestEvidence
from mergeward_core.project.paths import inside, join
from mergeward_core.results.plan import Suite

# Lines after a switch between greenlets are lost unless coverage.py is told of them.
_USES_GREENLETS = re.compile(
    r"(?m)^[ \t]*+(from|import) +(greenlet|gevent|eventlet"
    r"|sql(alchemy|model)\.ext\.asyncio|playwright\.sync_api)"
)
_GENERATED = re.compile(r"generated|_pb2")


class ProbeSettings:
    """`suites` are all of the commit's Python suites."""

    def __init__(self, session: SuiteSession, suites: Sequence[Suite]) -> None:
        self.session, self.layout, self.suites = session, session.layout, suites

    def for_run(self, data: str) -> dict[str, object]:
        """`data` names the run's files in the scratch folder."""
        folder, root = self.session.folder, self.session.workdir.checkout.path
        packaged = [
            path for path in self.layout.below(folder, ".py") if not is_test(path) and self._is_packaged(path)
        ]
        listed = {
            "all": [join(root, p) for p in self._sources],
            "packaged": [join(root, p) for p in packaged],
        }
        # Another suite's files are left to that project's own coverage settings.
        others = [
            join(root, suite.folder) + "/*" for suite in self.suites if not inside(folder, suite.folder)
        ]
        return {
            "root": root,
            "misses_source": Omissions(self.session.context.layout.tree).miss_python_source(folder),
            "greenlets": self._uses_greenlets,
            "folder": self.session.checkout(),
            "data": self.session.write(f"{data}/.keep", "").removesuffix("/.keep"),
            "report": self.session.scratch(f"{data}-coverage.xml"),
            "sources": self.session.write("sources.json", json.dumps(listed)),
            "omit": ["*/site-packages/*", *others],
            "import_from": [
                self.session.checkout(name) for name in projects.import_roots(self.layout, folder)
            ],
        }

    @cached_property
    def _sources(self) -> list[str]:
        """A name such as run_tests.py is not enough to keep a file from the report."""
        # Not the suite's own layout: a file of another project matters only once the tests load it.
        layout = self.session.context.layout
        evidence = TestEvidence(Places(layout.tree))
        return [path for path in layout.ending(".py") if not (is_test(path) and evidence.of_path(path))]

    @cached_property
    def _uses_greenlets(self) -> bool:
        """That the package is installed shows nothing: SQLAlchemy and others bring it along."""
        return any(
            _USES_GREENLETS.search(self.layout.text(p)) for p in self.layout.below(self.session.folder, ".py")
        )

    def _is_packaged(self, path: str) -> bool:
        """Such a file counts in the total even when no test imports it."""
        in_package = join(posixpath.dirname(path), "__init__.py") in self.layout
        # The gate exempts generated and vendored code only where no report lists it.
        may_be_exempt = _GENERATED.search(path) or "linguist-" in self.layout.text(".gitattributes")
        return in_package and is_product(path, self.session.folder) and not may_be_exempt
