"""Reading a git repository: its commits, their files and the changes between them."""

from mergeward_checks.git.repository import Repository

__all__ = ["Repository"]
