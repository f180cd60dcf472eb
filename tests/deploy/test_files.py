"""No Docker engine or systemd runs here, so the files are checked by their own tools."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from mergeward_app.config.settings import PREFIX, Settings
from tests.support.tools import MERGEWARD, needs

DEPLOY = Path(__file__).parents[2] / "deploy"
UNCONFINED = {"seccomp=unconfined", "apparmor=unconfined", "systempaths=unconfined", "writable-cgroups=true"}
DOTENV = "DOMAIN=ci.example.com\nPOSTGRES_PASSWORD=p@ss/word\nMERGEWARD_JOBS=6\n"


def run(*argv, **env):
    return subprocess.run(argv, env={"PATH": os.environ["PATH"], **env}, capture_output=True, text=True)


def passes(*argv, **env):
    done = run(*argv, **env)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def compose(tmp_path):
    """The command that prints a Compose file as Docker would read it."""

    def command(name, dotenv=DOTENV):
        shutil.copytree(DEPLOY, tmp_path / "deploy")
        (tmp_path / "deploy/.env").write_text(dotenv)
        return ["docker-compose", "--file", tmp_path / "deploy" / name, "config", "--format", "json"]

    return command


@needs("hadolint")
def test_the_dockerfile_passes_hadolint():
    assert passes("hadolint", DEPLOY / "Dockerfile") == ""


def test_the_build_is_sent_exactly_the_files_that_it_copies():
    lines = re.findall(r"^COPY (?!--from)(.*) \S+$", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE)
    copied = set(" ".join(lines).split())
    assert copied == set(re.findall(r"^!(.*)", (DEPLOY.parent / ".dockerignore").read_text(), re.MULTILINE))
    assert all((DEPLOY.parent / name).exists() for name in copied)


@needs("shellcheck")
def test_the_shell_scripts_pass_shellcheck():
    assert passes("shellcheck", *DEPLOY.glob("*.sh")) == ""


@needs("caddy")
def test_caddy_serves_the_domain_from_every_server(tmp_path):
    argv = ["caddy", "adapt", "--validate", "--config", DEPLOY / "Caddyfile"]
    adapted = json.loads(passes(*argv, DOMAIN="ci.example.com", HOME=str(tmp_path)))
    (server,) = adapted["apps"]["http"]["servers"].values()
    assert (server["listen"], server["routes"][0]["match"]) == ([":443"], [{"host": ["ci.example.com"]}])
    upstreams = server["routes"][0]["handle"][0]["routes"][0]["handle"][0]["dynamic_upstreams"]
    assert (upstreams["name"], upstreams["port"]) == ("mergeward", "8000")


@needs("docker-compose")
def test_compose_publishes_only_caddy_and_lets_the_sandbox_start(compose):
    services = json.loads(passes(*compose("compose.yaml")))["services"]
    assert [name for name in services if "ports" in services[name]] == ["caddy"]
    assert set(services["mergeward"]["security_opt"]) > UNCONFINED
    assert services["mergeward"]["environment"]["MERGEWARD_PUBLIC_URL"] == "https://ci.example.com"
    assert services["mergeward"]["environment"]["MERGEWARD_JOBS"] == "6"
    assert services["mergeward"]["tmpfs"] == ["/tmp:exec"]
    assert services["mergeward"]["cgroup"] == "private"


@needs("docker-compose")
def test_an_older_docker_can_go_without_the_cgroup(compose):
    dotenv = "DOMAIN=ci.example.com\nCGROUP_OPTION=no-new-privileges"
    options = json.loads(passes(*compose("compose.yaml", dotenv)))["services"]["mergeward"]["security_opt"]
    assert UNCONFINED - set(options) == {"writable-cgroups=true"}


@needs("docker-compose")
def test_on_postgresql_only_workers_run_jobs_and_only_they_are_unconfined(compose):
    services = json.loads(passes(*compose("compose.postgres.yaml")))["services"]
    server, worker = services["mergeward"], services["worker"]
    assert [name for name in services if "ports" in services[name]] == ["caddy"]
    assert (server["deploy"]["replicas"], worker["deploy"]["replicas"]) == (2, 3)
    assert (server["environment"]["MERGEWARD_JOBS"], worker["environment"]["MERGEWARD_JOBS"]) == ("0", "6")
    assert set(worker["security_opt"]) - set(server["security_opt"]) == UNCONFINED
    assert server["environment"]["PGPASSWORD"] == services["postgres"]["environment"]["POSTGRES_PASSWORD"]
    assert "usage: mergeward worker" in passes(MERGEWARD, *worker["command"][1:], "--help")


@needs("docker-compose")
@pytest.mark.parametrize(
    ("name", "dotenv", "missing"),
    [("compose.yaml", "", "DOMAIN"), ("compose.postgres.yaml", "DOMAIN=ci.example.com", "POSTGRES_PASSWORD")],
)
def test_compose_names_a_missing_variable(compose, name, dotenv, missing):
    assert f"set {missing} in deploy/.env" in run(*compose(name, dotenv)).stderr


@needs("systemd-analyze")
def test_systemd_accepts_the_unit(tmp_path):
    unit = tmp_path / "mergeward.service"
    unit.write_text((DEPLOY / unit.name).read_text().replace("/opt/mergeward/bin/mergeward", MERGEWARD))
    done = run("systemd-analyze", "verify", "--recursive-errors=no", unit)
    assert (done.returncode, [line for line in done.stderr.splitlines() if unit.name in line]) == (0, [])


def test_every_setting_that_the_files_name_exists():
    texts = (file.read_text() for file in DEPLOY.iterdir() if file.is_file() and file.name != ".env")
    named = {name.lower() for text in texts for name in re.findall(rf"{PREFIX}(\w+)", text)}
    assert named
    assert named <= set(Settings.model_fields)
