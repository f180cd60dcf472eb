"""A fake GitHub, a data folder and a real server process, with ways to wait for what the server does.

def test_an_untested_change_fails(world):
    world.write("config.yaml", "...")       # into the data folder
    world.start(jobs=1)                     # MERGEWARD_JOBS=1
    pull = world.repository(samples.SHELL).open_pull(samples.SHELL_UNTESTED)
    assert world.finished(pull).conclusion == "failure"
    assert "75%" in world.finished(pull, "mergeward / coverage").title
    assert pull.sha[:7] in world.comment(pull).body
"""

from contextlib import ExitStack

from mergeward_demo.launch import ServerProcess, WorkerProcess
from mergeward_demo.waiting import wait_for
from tests.support.github import FullFakeGitHub

DEADLINE = 180


class World:
    """Only the fake GitHub runs until `start`. With `registered=False` the server has no credentials.

    Nothing runs without an event, unless a test gives `backfill=None`, the product's default.
    """

    def __init__(self, root, **fake_github_options):
        self.root = root
        self._stack = ExitStack()
        self.fake_github = self._stack.enter_context(
            FullFakeGitHub(root / "fake_github", **fake_github_options)
        )
        self.server = self._stack.enter_context(
            ServerProcess(self.fake_github, root / "server", backfill=False)
        )
        self.services = [self.server]
        self.url, self.data_dir, self.http = self.server.url, self.server.data_dir, self.server.http
        self.stop, self.kill, self.run = self.server.stop, self.server.kill, self.server.run

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self._stack.close()
        finally:
            for service in self.services:
                print(f"----- {service.folder.name} -----\n{service.log}")
        assert self.fake_github.violations == []

    def start(self, **settings):
        """The settings stay for later starts."""
        self.server.settings.update(settings)
        self.server.start()
        return self

    def restart(self, **settings):
        self.stop()
        return self.start(**settings)

    def add_server(self, **settings):
        """Another started server with its own data folder and the first one's other settings."""
        return self._add(ServerProcess, settings)

    def add_worker(self, **settings):
        return self._add(WorkerProcess, settings)

    def _add(self, kind, settings):
        shared = {name: value for name, value in self.server.settings.items() if name != "data_dir"}
        folder = self.root / f"{kind.__name__}-{len(self.services)}"
        service = self._stack.enter_context(kind(self.fake_github, folder, **shared | settings))
        self.services.append(service)
        service.start()
        return service

    def write(self, name, text):
        """Puts a file in the data folder in one step, as the server may be reading it."""
        path, draft = self.data_dir / name, self.root / "draft"
        path.parent.mkdir(parents=True, exist_ok=True)
        draft.write_text(text)
        return draft.replace(path)

    def repository(self, files, name=None, **options):
        name = name or (
            f"shop-{len(self.fake_github.repositories) + 1}" if self.fake_github.repositories else "shop"
        )
        return self.fake_github.create_repository(name, files, **options)

    def api(self, method, path, **options):
        """A request with the API token. `world.http` sends none."""
        headers = {"Authorization": f"Bearer {self.server.api_token}"} | options.pop("headers", {})
        return self.http.request(method, path, headers=headers, **options)

    def get(self, path, /, **params):
        reply = self.api("GET", path, params=params or None)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def until(self, probe, what="the condition to hold", timeout=DEADLINE):
        """The first true value of `probe()`. Fails at once if a process has died."""

        def checked():
            for service in self.services:
                service.check_alive()
            return probe()

        return wait_for(checked, what, timeout)

    def started(self, subject, name=None, *, sha=None, after=None):
        """The newest Check Run of that name, in any state. See `finished`."""
        return self._newest(subject, name, sha, after, lambda run: True)

    def finished(self, subject, name=None, *, sha=None, after=None, conclusion=None):
        """The newest Check Run of that name, once it is completed.

        `subject` is a pull request, a merge group, or a repository (its default branch), and `name`
        is by default its overall check. `after=run` waits for a newer run, as a re-run makes.
        `conclusion` waits for that one.
        """

        def is_done(run):
            return run.status == "completed" and conclusion in (None, run.conclusion)

        return self._newest(subject, name, sha, after, is_done)

    def _newest(self, subject, name, sha, after, accept):
        repo = getattr(subject, "repo", subject)
        name = name or ("mergeward (branch)" if repo is subject else "mergeward")
        sha = sha or (repo.tip() if repo is subject else subject.sha)

        def probe():
            run = repo.latest_runs(sha).get(name)
            return run if run and (not after or run.id > after.id) and accept(run) else None

        try:
            return self.until(probe, f"{name} on {sha[:7]}")
        except Exception as error:
            seen = [(run.name, run.conclusion or run.status, run.title) for run in repo.runs(sha)]
            error.add_note(f"The commit has {seen}")
            raise

    def comment(self, pull, containing=None):
        """The one marked comment, once it holds `containing` (by default the head's short SHA)."""
        containing = containing or pull.sha[:7]

        def probe():
            marked = [each for each in pull.bot_comments if "<!-- mergeward -->" in each.body]
            assert len(marked) <= 1, f"{len(marked)} comments"
            return marked[0] if marked and containing in marked[0].body else None

        return self.until(probe, f"a comment with {containing!r}")
