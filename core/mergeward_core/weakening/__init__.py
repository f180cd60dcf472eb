"""What a change does to make the gates see less. These are listed for the reviewer, and block nothing."""

from mergeward_core.diff.change import Change
from mergeward_core.findings.result import Weakening
from mergeward_core.weakening.markers import new_markers
from mergeward_core.weakening.settings import edited_settings
from mergeward_core.weakening.suite import deleted_tests


def find_weakenings(change: Change) -> tuple[Weakening, ...]:
    return (*edited_settings(change), *deleted_tests(change), *new_markers(change))
