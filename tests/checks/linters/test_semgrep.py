from tests.support.findings import new
from tests.support.tools import needs

RULES = (
    "rules:\n- {id: no-eval, pattern: eval(...), message: No eval, languages: [python], severity: WARNING}\n"
)


@needs("bwrap")
def test_semgrep_runs_the_bases_own_rules(project):
    shop = project({".semgrep/python.yml": RULES, "a.py": "eval(1)\n"})
    code = "eval(2)\neval(3)  # nosemgrep\n"
    verdict = shop.pull(
        {".semgrep/python.yml": None, ".semgrepignore": "*.py\n", "b c.py": code, "d.py": "def (:\n eval(4"}
    )
    assert (new(verdict), verdict.old) == (["b c.py:1 no-eval", "d.py:0 syntax"], 1)
    assert (verdict.introduced[0].tool, verdict.introduced[0].level) == ("semgrep", "warning")
