"""Finds a commit's test suites, and runs them with coverage."""

from mergeward_checks.suites.measuring import measure
from mergeward_checks.suites.planning import make_plan

__all__ = ["make_plan", "measure"]
