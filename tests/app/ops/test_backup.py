import io
import shutil
import tarfile

import pytest
from sqlalchemy import delete, insert, select

from mergeward_app.config.files import ConfigFile, Sources
from mergeward_app.queue.protocol import Lane
from mergeward_app.services import make_queue
from mergeward_app.store.jobs import jobs
from mergeward_app.store.logs import logs
from mergeward_app.store.shared_configuration import publish
from tests.support import samples
from tests.support.fleet import check_file
from tests.support.pipeline import Sleeper, idle
from tests.support.queue import WORK
from tests.support.stores import contents, fill, within

FILES = {"config.yaml": "{}", "credentials.json": "secret", "checks/a.yml": "a", "setup.sh": "true"}


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def mode(path):
    return path.stat().st_mode & 0o777


@pytest.fixture
def archive(mergeward, data, tmp_path):
    within(f"sqlite:///{data}/mergeward.db", fill)
    write(data, FILES | {"mirrors/1/HEAD": "", "caches/1/x": "", "keys/app.pem": "key"})
    (data / "setup.sh").chmod(0o755)
    code, said = mergeward("backup", "saved.tar.gz", private_key_file=data / "keys/app.pem")
    assert code == 0, said
    return tmp_path / "saved.tar.gz"


def test_it_holds_what_cannot_be_fetched_again_and_only_its_owner_reads_any_of_it(
    mergeward, archive, tmp_path
):
    fresh = tmp_path / "fresh"
    assert mergeward("backup", "--restore", archive, data_dir=fresh)[0] == 0
    private = dict.fromkeys([*FILES, "keys/app.pem", "mergeward.db"], 0o600) | {"setup.sh": 0o700}
    with tarfile.open(archive) as members:
        assert {member.name: member.mode for member in members} == private
    assert {name: mode(fresh / name) for name in private} == private
    assert {name: (fresh / name).read_text() for name in FILES} == FILES
    assert (mode(archive), mode(fresh)) == (0o600, 0o700)


@pytest.mark.parametrize("target", ["sqlite", "postgresql"])
def test_a_backup_of_either_database_restores_to_either(mergeward, tmp_path, postgres, database_url, target):
    async def prepare(database, tx):
        await fill(database, tx)
        await tx.execute(delete(logs))
        await make_queue(database).add(tx, WORK, "waiting", owner="7")

    within(database_url, prepare)
    assert mergeward("backup", database_url=database_url)[0] == 0
    (archive,) = tmp_path.glob("mergeward-*.tar.gz")
    url = postgres.new_database() if target == "postgresql" else f"sqlite:///{tmp_path}/elsewhere.db"
    code, said = mergeward("backup", "--restore", archive, database_url=url)
    assert code == 0, said
    assert within(url, contents) == within(database_url, contents)
    assert within(url, lambda database, tx: make_queue(database).backlog(tx))[Lane.WORK].waiting == 1
    add = insert(logs).values(run_id=1, gate="", size=0, text="").returning(logs.c.id)
    assert within(url, lambda _, tx: tx.scalar(add)) == 3
    if target == "sqlite":
        named = select(*jobs.c["kind", "key", "owner"])
        assert within(url, lambda _, tx: tx.execute(named)).all() == [("work", "waiting", "7")]


def test_a_machine_without_the_operators_files_saves_the_shared_ones(mergeward, postgres, tmp_path):
    url, files = (
        postgres.new_database(),
        Sources(ConfigFile("/a/config.yml", b"{}"), (ConfigFile("/a/checks/b.yaml", b"b"),)),
    )
    within(url, lambda _, tx: publish(tx, files))
    assert mergeward("backup", "saved.tar.gz", database_url=url)[0] == 0
    with tarfile.open(tmp_path / "saved.tar.gz") as members:
        assert members.getnames() == ["checks/b.yaml", "config.yml", "mergeward.db"]


def test_nothing_is_ever_replaced(mergeward, archive, data, tmp_path):
    assert "already exists" in mergeward("backup", archive)[1]
    assert f"would replace {data}/mergeward.db" in mergeward("backup", "--restore", archive)[1]
    for name in ("config.yaml", "mergeward.db-wal"):
        other = tmp_path / f"with-{name}"
        write(other, {name: "newer"})
        code, said = mergeward("backup", "--restore", archive, data_dir=other)
        assert (code, name in said) == (2, True)
        assert {path.name for path in other.iterdir()} == {name, "mergeward.db.lock"}


def tar_of(name):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo(name))
    return stream.getvalue()


@pytest.mark.parametrize(
    ("spoil", "said"),
    [
        (lambda whole: whole[: len(whole) // 2], "is damaged"),
        (lambda whole: whole[:-8] + bytes(8), "is damaged"),
        (lambda whole: b"text", "is damaged"),
        (lambda whole: tar_of("notes.txt"), "holds no mergeward.db"),
        (lambda whole: tar_of("../outside"), "it holds '../outside'"),
    ],
)
def test_a_bad_archive_restores_nothing(mergeward, archive, tmp_path, spoil, said):
    archive.write_bytes(spoil(archive.read_bytes()))
    code, output = mergeward("backup", "--restore", archive, data_dir=tmp_path / "fresh")
    assert (code, said in output) == (2, True), output
    assert [path.name for path in (tmp_path / "fresh").iterdir()] == ["mergeward.db.lock"]


def test_a_wrong_data_folder_gives_no_empty_backup(mergeward, tmp_path):
    code, said = mergeward("backup")
    assert (code, "There is no database" in said) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["data"]


def test_a_backup_of_a_busy_server_brings_it_back_after_its_disk_is_lost(world, tmp_path):
    world.write(*check_file("fine"))
    world.start()
    pull = world.repository(samples.SHELL).open_pull(samples.SHELL_UNTESTED)
    comment, sleeper = world.comment(pull), Sleeper()
    pull.push(sleeper.files)
    world.until(sleeper.running, "the suite to start")
    archive = str(tmp_path / "saved.tar.gz")
    assert world.run("backup", archive).ok
    assert "Stop it first" in world.run("backup", "--restore", archive).output

    world.stop()
    shutil.rmtree(world.data_dir)
    assert world.run("backup", "--restore", archive).ok
    world.start()
    world.until(sleeper.running, "the suite to start again")
    pull.push(samples.SHELL_TEST | samples.SHELL_FIXED)
    assert world.finished(pull, "mergeward / fine").conclusion == "success"
    assert world.comment(pull).id == comment.id
    assert len(world.get("/api/runs")) == 3


@pytest.mark.parametrize("copied", ["before the pull request", "while its tests run"])
def test_a_copy_of_the_data_folder_doubles_no_check_run(world, copied):
    repo = world.start().repository(samples.SHELL)
    idle(world)
    change = samples.SHELL_UNTESTED | samples.shell_slow(2)
    pull = repo.open_pull(change) if copied == "while its tests run" else None
    if pull:
        world.started(pull, "mergeward / coverage")
    world.stop()
    shutil.copytree(world.data_dir, world.root / "copy")
    world.start()
    pull = pull or repo.open_pull(change)
    world.comment(pull)
    idle(world)
    before = [(run.id, run.conclusion, len(run.annotations)) for run in repo.runs(pull.sha)]
    world.fake_github.calls.clear()
    world.restart(data_dir=world.root / "copy", backfill=None)
    world.until(lambda: world.fake_github.calls.get("issues/list-comments"))
    idle(world)
    assert [(run.id, run.conclusion, len(run.annotations)) for run in repo.runs(pull.sha)] == before
    assert len(pull.bot_comments) == 1


def test_a_check_run_from_before_the_retention_period_is_not_taken_over(world):
    pull = world.start().repository(samples.SHELL).open_pull(samples.SHELL_UNTESTED)
    old = world.finished(pull)
    world.stop()
    old.completed_at -= 31 * 86400
    world.start(data_dir=world.root / "empty", backfill=None)
    assert world.finished(pull, after=old).conclusion == old.conclusion


def test_a_restored_server_takes_over_the_check_runs_written_since_and_starts_despite_a_bad_file(world):
    repo = world.start().repository(samples.SHELL)
    idle(world)
    world.write("checks/bad.yaml", "[")
    assert world.run("backup", str(world.root / "saved.tar.gz")).ok
    pull = repo.open_pull(samples.SHELL_UNTESTED)
    world.comment(pull)
    idle(world)
    world.stop()

    def shown():
        return [(run.id, run.conclusion, len(run.annotations)) for run in repo.runs(pull.sha)]

    before, world.server.settings["data_dir"] = shown(), world.root / "restored"
    assert world.run("backup", "--restore", str(world.root / "saved.tar.gz")).ok
    world.fake_github.calls.clear()
    world.start(backfill=None)
    world.until(lambda: world.fake_github.calls.get("checks/update") or shown() != before)
    idle(world)
    assert shown() == before
    assert len(pull.bot_comments) == 1
    assert "the last good configuration applies" in world.server.log
