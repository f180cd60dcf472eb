from mergeward_checks.git import Repository
from tests.support.repos import Repo

ODD = "src/R\n" + "a" * 34  # as long as a commit's id


def test_changes_are_counted_by_commit_under_today_s_names(tmp_path):
    repo = Repo(tmp_path, {"old/a.py": "1\n", "src/b.py": "b\n", ODD: "odd\n"})
    repo.commit({"old/a.py": "2\n"})
    repo.commit({})
    repo.commit({"old/a.py": None, "src/a.py": "2\n"})
    repo.change({"src/a.py": "3\n", "src/b.py": "c\n"})
    repo.git("checkout", "-q", "main")
    repo.git("merge", "-q", "--no-ff", "-m", "Merge", "feature")
    with Repository(tmp_path) as git:
        assert git.count_changes("HEAD", 100) == {"src/a.py": 3, "src/b.py": 2, ODD: 1, "src": 3}
        assert git.count_changes("feature", 1) == {"src/a.py": 1, "src/b.py": 1, "src": 1}
