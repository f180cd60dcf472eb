"""The policy of one commit: the defaults, the operator's layers, then the repository's own file."""

import posixpath
import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

from mergeward_core.base.errors import ConfigError
from mergeward_core.base.text import readable
from mergeward_core.diff.change import Change
from mergeward_core.policy.codecov import CODECOV_FILES, codecov_file
from mergeward_core.policy.model import Policy
from mergeward_core.policy.threshold import parse_threshold
from mergeward_core.project.classify import in_test_folder, is_sample_or_vendored
from mergeward_core.project.tree import Tree

if TYPE_CHECKING:
    from mergeward_core.policy.codecov.translate import Translation
    from mergeward_core.policy.layer import Layer
    from mergeward_core.policy.operator import OperatorConfig

__all__ = [
    "POLICY_FILES",
    "only_file",
    "parse_codecov",
    "parse_policy",
    "parse_threshold",
    "policy_edit_note",
    "policy_file",
    "policy_for_change",
    "read_policy",
]

_PREFERRED = (".mergeward.yml", ".mergeward.yaml")
POLICY_FILES = tuple(
    f"{folder}{name}"
    for folder in ("", ".github/")
    for name in (*_PREFERRED, "mergeward.yml", "mergeward.yaml")
)
# Meant as a policy, but with a suffix or in a folder that is not read.
_MISPLACED = re.compile(
    r"(?:\.github/|\.config/)?(?:\.mergeward|\.?mergeward\.(?:ya?ml(?:\.txt)?|json|toml))|.*/\.mergeward\.ya?ml"
)
_MAX_NAMED, _MAX_LEFT_OUT = 3, 20


def only_file(paths: Iterable[str], spellings: tuple[str, ...]) -> str | None:
    """The one path that has one of the spellings, in any letter case."""
    found = sorted(path for path in paths if path.lower() in spellings)
    if len(found) > 1:
        raise ConfigError(f"{' and '.join(found)} are the same file under different names; keep one")
    return found[0] if found else None


def policy_file(paths: Collection[str]) -> str | None:
    """The root's .mergeward.yml wins, since a mergeward.yml beside it may well be something else."""
    return only_file(paths, _PREFERRED) or only_file(paths, POLICY_FILES)


def read_policy(tree: Tree, config: "OperatorConfig | None" = None, full_name: str = "") -> Policy:
    candidates = [path for path in tree.paths if "mergeward" in (low := path.lower()) or "codecov.y" in low]
    if name := policy_file(candidates):
        policy = parse_policy(name, tree.read(name), config, full_name)
    elif codecov := codecov_file(candidates):
        policy = _codecov_policy(codecov, tree.read(codecov), config, full_name)
    else:
        policy = _operator_policy(config, full_name)
    unread = sorted(path for path in candidates if path != name and _is_meant_as_policy(path))
    instead = (
        f"The policy is {name}" if name else "Save the policy as .mergeward.yml at the repository's root"
    )
    notes = (f"{readable(path)} is not read. {instead}." for path in unread[:_MAX_NAMED])
    return replace(policy, notes=(*policy.notes, *notes))


def policy_for_change(
    base: Tree,
    diff: Callable[[], Change],
    config: "OperatorConfig | None" = None,
    full_name: str = "",
) -> Policy:
    """The base's policy. If that is invalid it raises, unless the change does nothing but repair it."""
    try:
        return read_policy(base, config, full_name)
    except ConfigError as error:
        change = diff()
        paths = [path for file in change.files for path in (file.path, file.old_path) if path]
        if not paths or any(path.lower() not in POLICY_FILES for path in paths):
            raise ConfigError(f"{error}\nFix it in a pull request that changes no other file.") from None
        try:
            read_policy(change.head, config, full_name)
        except ConfigError as remaining:
            raise ConfigError(f"{error}\nThis change leaves it invalid: {remaining}") from None
        return replace(_operator_policy(config, full_name), repaired_error=str(error))


def _operator_policy(config: "OperatorConfig | None", full_name: str) -> Policy:
    return config.policy_for(full_name) if config else Policy()


def _is_meant_as_policy(path: str) -> bool:
    folder = posixpath.dirname(path)
    return bool(_MISPLACED.fullmatch(path.lower())) and not (
        is_sample_or_vendored(folder) or in_test_folder(folder)
    )


def parse_policy(
    name: str, data: bytes, config: "OperatorConfig | None" = None, full_name: str = ""
) -> Policy:
    # Importing pydantic and yaml takes longer than a small gate does, and most repositories have no file.
    from mergeward_core.policy.layer import parse_layer

    return _applied(parse_layer(name, data), config, full_name)


def parse_codecov(
    name: str, data: bytes, config: "OperatorConfig | None" = None, full_name: str = ""
) -> tuple[Policy, "Translation"]:
    from mergeward_core.policy.codecov.translate import translate

    translation = translate(name, data, _operator_policy(config, full_name).coverage.exclude)
    return _applied(translation.layer, config, full_name), translation


def _codecov_policy(name: str, data: bytes, config: "OperatorConfig | None", full_name: str) -> Policy:
    """An invalid file blocks nothing, as in Codecov. It was not written for us."""
    try:
        policy, translation = parse_codecov(name, data, config, full_name)
    except ConfigError as error:
        note = f"{name} is not used, since it is invalid. {error}"
        return replace(_operator_policy(config, full_name), notes=(note,))
    keys = ", ".join(translation.layer.settings()) or "no key"
    note = f"With no .mergeward.yml, the policy takes {keys} from {name}."
    if left_out := translation.left_out:
        more = f" and {len(left_out) - _MAX_LEFT_OUT:,} more" if left_out[_MAX_LEFT_OUT:] else ""
        note += f" Not carried over: {', '.join(each[:200] for each in left_out[:_MAX_LEFT_OUT])}{more}."
    return replace(policy, notes=(note, *policy.notes))


def _applied(layer: "Layer", config: "OperatorConfig | None", full_name: str) -> Policy:
    if config is None:
        return layer.over(Policy())
    return layer.as_repository_policy(config.policy_for(full_name), config.locked_for(full_name))


def policy_edit_note(
    change: Change, config: "OperatorConfig | None" = None, full_name: str = ""
) -> str | None:
    """What to tell a change that edits the policy file, as plain text."""
    touched = [
        path
        for file in change.files
        for path in (file.path, file.old_path)
        if path and path.lower() in (*POLICY_FILES, *CODECOV_FILES)
    ]
    if not touched:
        return None
    if all(path.lower() in CODECOV_FILES for path in touched):
        return _codecov_edit_note(change.head, touched[0], config, full_name)
    touched = [path for path in touched if path.lower() in POLICY_FILES]
    try:
        name = policy_file(change.head.paths)
        policy = read_policy(change.head, config, full_name)
    except ConfigError as error:
        return (
            f"This change leaves {touched[0]} invalid. Once it is merged, no other change can be evaluated "
            f"until the file is fixed. {error}"
        )
    if name is None:
        codecov = codecov_file(change.head.paths)
        successor = f"{codecov} applies" if codecov else "The defaults apply"
        return f"This change removes {touched[0]}. {successor} once it is merged."
    told = f"This change edits {name}. The new file is valid and applies once merged."
    if name not in touched:
        told = f"This change touches {touched[0]}. Once it is merged, the policy is {name}."
    return " ".join((told, *policy.notes))


def _codecov_edit_note(
    head: Tree, touched: str, config: "OperatorConfig | None", full_name: str
) -> str | None:
    if any(path.lower() in POLICY_FILES for path in head.paths):
        return None
    told = f"This change edits {touched}, which takes effect once it is merged."
    notes = read_policy(head, config, full_name).notes
    return " ".join((told, "Then:", *notes)) if notes else told
