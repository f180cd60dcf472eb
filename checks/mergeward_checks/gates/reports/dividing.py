"""Divides a commit's suites into parts."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache

from mergeward_checks.gates.inputs import Inputs
from mergeward_checks.suites.ecosystems import ECOSYSTEMS
from mergeward_checks.suites.ecosystems.javascript import install_root
from mergeward_core.base.text import encodable
from mergeward_core.policy.model import CoveragePolicy
from mergeward_core.project.layout import Layout
from mergeward_core.project.paths import owner
from mergeward_core.results.parts import Part
from mergeward_core.results.plan import Plan, Suite, SuiteKey
from mergeward_core.results.shards import Shard, balance, split

WORTH_A_JOB = 30  # seconds of tests. Each job makes its own checkout and install
MOST_AUTOMATIC = 8

_Recorded = Callable[[], Mapping[SuiteKey, Mapping[str, float]]]


def share_state(plan: Plan, policy: CoveragePolicy) -> bool:
    """Through a script that prepares them all, or a service. They then run together or not at all."""
    has_script = policy.setup or any(suite.needs.before for suite in plan.suites)
    services = [replace(each, source="") for suite in plan.suites for each in set(suite.needs.services)]
    return bool(has_script) or len(set(services)) < len(services)


def divide(inputs: Inputs, plan: Plan, keys: Collection[SuiteKey], slots: int | None) -> list[Part]:
    """Each suite in `keys` is in one part, or has a part for each of its shards."""
    suites = [suite for suite in plan.suites if suite.key in keys]
    recorded = cache(inputs.history.seconds_by_file) if inputs.history else dict
    most = min(slots or MOST_AUTOMATIC, MOST_AUTOMATIC)
    shards = _shards(inputs, plan, suites, recorded, most) if inputs.policy.tests.shards != 1 else {}
    parts = [
        Part(f"{_label(suite)} {shard.number}/{len(shards[suite.key])}", (suite.key,), shard)
        for suite in suites
        for shard in shards.get(suite.key, ())
    ]
    by_install = defaultdict(list)
    for suite in (suite for suite in suites if not shards.get(suite.key)):
        is_package = suite.ecosystem == "javascript" and len(suites) > 1
        root = install_root(inputs.head, suite.folder) if is_package else suite.folder
        by_install[suite.ecosystem, root].append(suite)
    for members in by_install.values():
        for group in _groups(members, recorded, most):
            more = f" +{len(group) - 1}" if group[1:] else ""
            parts.append(Part(_label(group[0]) + more, tuple(suite.key for suite in group)))
    return parts


def _groups(members: Sequence[Suite], recorded: _Recorded, most: int) -> list[Sequence[Suite]]:
    """A workspace is installed as a whole, so its members part only where their tests are long."""
    if len(members) == 1:
        return [members]
    seconds = {suite.folder: sum(recorded().get(suite.key, {}).values()) for suite in members}
    others = balance(seconds, min(int(sum(seconds.values()) / WORTH_A_JOB), most))[1:]
    first = seconds.keys() - {folder for group in others for folder in group}
    return [[suite for suite in members if suite.folder in group] for group in (first, *others)]


def _shards(
    inputs: Inputs, plan: Plan, suites: Sequence[Suite], recorded: _Recorded, most: int
) -> dict[SuiteKey, list[Shard]]:
    """A number is for the longest suite, and the others get their share of it."""
    layout, wanted = Layout(inputs.head), inputs.policy.tests.shards
    files = {suite.key: found for suite in suites if (found := _files(layout, plan, suite))}
    times = {
        key: {
            file: seconds
            for file, seconds in recorded().get(key, {}).items()
            if file in files[key] or file in layout
        }
        for key in files
    }
    if wanted == "auto":
        counts = {key: min(int(sum(each.values()) / WORTH_A_JOB), most) for key, each in times.items()}
    else:
        times = {
            key: each if any(each.values()) else dict.fromkeys(files[key], 1.0) for key, each in times.items()
        }
        longest = max((sum(each.values()) for each in times.values()), default=0)
        counts = {key: round(wanted * sum(each.values()) / longest) for key, each in times.items()}
    return {key: split(times[key], counts[key]) for key in files}


def _files(layout: Layout, plan: Plan, suite: Suite) -> set[str]:
    if not (ecosystem := ECOSYSTEMS.get(suite.ecosystem)):
        return set()
    folders = {each.folder for each in plan.suites if each.ecosystem == suite.ecosystem}
    below = layout.below(suite.folder, *ecosystem.extensions)
    own = [path for path in below if owner(path, folders) == suite.folder and encodable(path) == path]
    return set(ecosystem.files_to_shard(layout, suite, own))


def _label(suite: Suite) -> str:
    return encodable(f"{suite.folder[-40:]} {suite.ecosystem}".strip())
