"""`mergeward validate`: read configuration files as the server would, and say what they mean."""

import argparse
import json
import os
import sys
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from decimal import Decimal
from pathlib import Path

import yaml

from mergeward_app.config.files import ConfigFile, Sources, names_in, parse_checks, read_checks
from mergeward_core.base.errors import ConfigError
from mergeward_core.policy.codecov import CODECOV_FILES, codecov_file
from mergeward_core.policy.definition import CheckDefinition
from mergeward_core.policy.layer import SECTIONS, TOP_KEYS
from mergeward_core.policy.load import POLICY_FILES, parse_codecov, parse_policy, policy_file
from mergeward_core.policy.model import Policy
from mergeward_core.policy.operator import CONFIG_FILES, OperatorConfig, parse_config
from mergeward_core.render.markdown.escaping import one_line
from mergeward_core.render.wording import threshold


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        type=Path,
        metavar="PATH",
        help="a .mergeward.yml, codecov.yml or config.yaml, a check's file, or a folder that holds them "
        "(default: this folder and the data folder)",
    )
    parser.add_argument(
        "--data-dir",
        type=Path,
        default=os.environ.get("MERGEWARD_DATA_DIR") or None,
        metavar="DIR",
        help="the folder of config.yaml and checks/ (default: $MERGEWARD_DATA_DIR)",
    )
    parser.add_argument(
        "--repository",
        default="",
        metavar="OWNER/NAME",
        help="lay the policy over what config.yaml sets and locks for this repository",
    )
    parser.add_argument(
        "--kind",
        choices=("policy", "codecov", "config", "check"),
        help="what the files are (default: by their names)",
    )


def run(args: argparse.Namespace) -> int:
    paths: list[Path] = args.paths or _default_paths(args.data_dir)
    valid = True
    for path in paths:
        try:
            for line in _folder(path, args) if path.is_dir() else _file(path, args):
                print(line)
        except ConfigError as error:
            print(error, file=sys.stderr)
            valid = False
    return 0 if valid else 2


def _default_paths(data_dir: Path | None) -> list[Path]:
    if data_dir is None:
        return [Path()]
    # Beside a named data folder, this one is a checkout, whose config.yaml would be some other program's.
    policy = _policy_in(Path())
    return [data_dir, Path(policy)] if policy else [data_dir]


def _policy_in(folder: Path) -> str | None:
    names = names_in(folder)
    inner = [name for name in names if name.lower() in (".github", "dev") and (folder / name).is_dir()]
    paths = [*names, *(f"{each}/{name}" for each in inner for name in names_in(folder / each))]
    return policy_file(paths) or codecov_file(paths)


def _folder(folder: Path, args: argparse.Namespace) -> Iterator[str]:
    if policy := _policy_in(folder):
        show = _codecov if policy.lower() in CODECOV_FILES else _policy
        yield from show(ConfigFile.read(folder / policy), args)
        if not (args.data_dir and folder.resolve() == args.data_dir.resolve()):
            return
    holds_checks = args.kind == "check" or folder.resolve().name.lower() == "checks"
    sources = Sources(None, read_checks(folder)) if holds_checks else Sources.read(folder)
    if not (sources.config or sources.checks or policy):
        raise ConfigError(f"{folder.absolute()}: found no .mergeward.yml, config.yaml or check to validate")
    config, checks = sources.parse()
    if sources.config:
        yield from _config(sources.config.path, config, args.repository)
    yield from _checks(checks)


def _file(path: Path, args: argparse.Namespace) -> Iterator[str]:
    source = ConfigFile.read(path)
    kind = args.kind or _kind_of(path)
    if kind == "policy":
        yield from _policy(source, args)
    elif kind == "codecov":
        yield from _codecov(source, args)
    elif kind == "config":
        yield from _config(source.path, parse_config(source.path, source.content), args.repository)
    else:
        yield from _checks(parse_checks((source,)))


def _kind_of(path: Path) -> str:
    if path.name.lower() in POLICY_FILES:
        return "policy"
    if path.absolute().parent.name.lower() == "checks":
        return "check"
    if path.name.lower() in CODECOV_FILES:
        return "codecov"
    return "config" if path.name.lower() in CONFIG_FILES else "check"


def _policy(source: ConfigFile, args: argparse.Namespace) -> Iterator[str]:
    policy = parse_policy(source.path, source.content, _operator_config(args), args.repository)
    yield f"{source.path}: valid"
    yield from _settings(policy)
    yield from (f"  {note}" for note in policy.notes)


def _codecov(source: ConfigFile, args: argparse.Namespace) -> Iterator[str]:
    """All but the policy is a YAML comment, so that the output can be saved as .mergeward.yml."""
    policy, translation = parse_codecov(source.path, source.content, _operator_config(args), args.repository)
    yield _comment(
        f"{source.path}: valid. The equal .mergeward.yml{':' if translation.content else ' is empty.'}"
    )
    if translation.content:
        yield yaml.safe_dump(translation.content, sort_keys=False).rstrip()
    yield from (_comment(f"Not carried over: {each}") for each in translation.left_out)
    yield from map(_comment, policy.notes)


def _comment(text: str) -> str:
    return f"# {one_line(text, 500)}"


def _operator_config(args: argparse.Namespace) -> OperatorConfig | None:
    return Sources.read(args.data_dir).parse()[0] if args.data_dir else None


def _config(path: str, config: OperatorConfig, full_name: str) -> Iterator[str]:
    yield f"{path}: valid"
    yield f"  accounts: {', '.join(config.accounts) or 'the owner of the App'}"
    yield f"  operators: {', '.join(config.operators) or 'none'}"
    yield f"  refresh: {config.refresh_schedule} ({config.timezone})"
    yield f"  for {full_name or 'every repository'}:"
    yield f"    branches: {', '.join(config.observed_branches(full_name, 'the default branch'))}"
    yield f"    locked: {', '.join(sorted(config.locked_for(full_name))) or 'nothing'}"
    yield f"    variables: {', '.join(config.variables_for(full_name)) or 'none'}"
    yield from (f"  {line}" for line in _settings(config.policy_for(full_name)))
    if config.repositories and not full_name:
        yield "  Add --repository OWNER/NAME to see what `repositories` sets for one."


def _settings(policy: Policy) -> Iterator[str]:
    """Those that differ from the built-in defaults."""
    values, defaults = asdict(policy), asdict(Policy())
    yield from (f"  {key}: {json.dumps(values[key])}" for key in TOP_KEYS if values[key] != defaults[key])
    for section in SECTIONS:
        for key, value in values[section].items():
            if value != defaults[section][key]:
                yield f"  {section}.{key}: {_shown(value)}"


def _shown(value: object) -> str:
    if isinstance(value, Decimal):
        return threshold(value)
    return json.dumps(
        value, default=lambda inner: _shown(inner) if isinstance(inner, Decimal) else str(inner)
    )


def _checks(checks: Mapping[str, CheckDefinition]) -> Iterator[str]:
    for check in checks.values():
        yield f"check {check.slug}: valid"
        for kind, value in check.targets.model_dump(exclude_none=True).items():
            yield f"  targets.{kind}: {json.dumps(value)}"
        when = check.schedule or "after each refresh"
        yield f"  runs: {when if check.enabled else 'disabled'}; {check.severity}; at most {check.timeout} s"
