from mergeward_checks.git import Repository
from mergeward_checks.workspace.observing import Observer
from mergeward_checks.workspace.protocol import Command
from mergeward_core.results.reuse.snapshot import About, Question, Snapshot
from tests.support.machine import sh

README = Question(About.CONTENT, "README")


def observer_of(machine, workspace, sha):
    with Repository(machine.repo.root) as git:
        return Observer(Snapshot(git.tree(sha).entries()), workspace.machine)


def test_what_a_service_reads_for_a_step_counts_as_the_steps(machine):
    serve = "until test -e /tmp/asked; do sleep 0.05; done; cat README; sleep 600"
    with machine.workspace() as (workspace, sha), workspace.open(sha) as bare:
        observer = observer_of(machine, workspace, sha)
        workdir = observer.watch(bare)
        service = workdir.start(Command(["sh", "-c", serve]))
        with observer.step("suite"), observer.also_by_inotify(workdir):
            sh(workdir, ": >/tmp/asked")
            assert service.wait_for("Shop", 60)
    [step] = observer.steps
    assert (README in step.questions, step.unknown) == (True, "")


def test_nothing_outside_a_step_is_traced(machine):
    with machine.workspace() as (workspace, sha), workspace.open(sha) as bare:
        observer = observer_of(machine, workspace, sha)
        workdir = observer.watch(bare)
        with observer.step("suite"):
            traced = sh(workdir, "echo $$").output
        assert sh(workdir, "cat README >/dev/null; echo $$").output != traced
    assert README not in observer.steps[0].questions
