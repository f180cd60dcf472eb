# ruff: noqa: E501
"""Small, valid texts that the fuzzer starts from, beside the sample reports."""

SOURCES = {
    "shop/test_a.py": "import pytest\n@pytest.mark.skip\ndef test_a():  # noqa: E501\n    assert f('a')  # pragma: no cover\n",
    "a.test.ts": "import { a } from './a';\n// eslint-disable-next-line\nit.skip('a', () => { expect(a as B<C>).toBe(`${1}`); });\n",
    "a_test.go": 'package a\nimport "testing"\nfunc TestA(t *testing.T) { //nolint\n\tt.Skip("a")\n}\n',
    "A.cs": "#if DEBUG\nnamespace A { class B { [Fact] int C() => D(1); } }\n#endif\n",
    "A.kt": "package a\nclass B { @Test fun c() = d(1) }\n",
    "A.swift": "func a(b: Int) -> Int {\n  return b + 1\n}\n",
    "a.cpp": "template <class T> struct A { T b() { return c(1); } };\n",
    "a.vue": "<template><p>{{ a }}</p></template>\n<script>\nconst a = 1;\n</script>\n",
    "a.lua": "-- a\nlocal function b()\n  return 'c'\nend\n",
}
MANIFESTS = {
    "pyproject.toml": """[project]
name = "shop"
requires-python = ">=3.9"
dependencies = ["a[b]>=1; python_version < '4'"]
[dependency-groups]
test = ["pytest", {include-group = "dev"}]
[tool.pytest.ini_options]
addopts = "-k 'not slow'"
[tool.coverage.run]
omit = ["*/a/**"]
[tool.coverage.report]
exclude_also = ["if a:"]
[tool.ruff]
lint.ignore = ["E"]
""",
    "setup.cfg": "[options.extras_require]\ntest =\n  pytest\n[coverage:run]\nomit = a/*\n[tool:pytest]\ntestpaths = tests\n",
    "setup.py": "setup(name='shop', tests_require=['pytest'], extras_require={'test': ['a']})\n",
    "tox.ini": "[tox]\nenvlist = py{311,312}-a\n[testenv]\ndeps =\n  -r requirements.txt\ncommands = pytest {posargs} {[a]b}\n",
    "requirements.txt": "-r other.txt\npytest>=8 # a\n-e .[test]\n",
    "package.json": """{"name": "shop", "workspaces": ["packages/*"], "packageManager": "pnpm@9.0.0",
"scripts": {"test": "cross-env A=1 npm run unit && eslint .", "unit": "jest --ci 'a b'"},
"devDependencies": {"jest": "^29"}, "jest": {"coveragePathIgnorePatterns": ["/a/"], "collectCoverageFrom": ["src/{a,b}/**"]}}
""",
    "vitest.config.js": "export default { test: { coverage: { exclude: ['src/[ab]/*.js'] } } }; // a\n",
    "go.mod": "module example.com/shop\n\ngo 1.22\n",
    "Cargo.toml": '[package]\nname = "shop"\n[workspace]\nmembers = ["crates/*"]\n',
    "pom.xml": "<project><parent><a>b</a></parent><modules><module>a</module></modules><build><plugins><plugin>"
    "<artifactId>jacoco-maven-plugin</artifactId><configuration><excludes><exclude>**/A*</exclude></excludes>"
    "</configuration></plugin></plugins></build></project>\n",
    "a/build.gradle": "plugins { id 'java' } // a\ntest { useJUnitPlatform() }\n",
    "b/B.csproj": '<Project Sdk="Microsoft.NET.Sdk"><ItemGroup><PackageReference Include="xunit" /></ItemGroup></Project>\n',
    ".gitattributes": "shop/[a-c]*.py linguist-generated=true\n",
    ".golangci.yml": "linters: &a\n  enable: [govet]\nissues: {<<: *a}\n",
    ".github/workflows/ci.yml": """on: [pull_request]
jobs:
  test:
    runs-on: ${{ matrix.os }}
    strategy: {matrix: {os: [ubuntu-latest], python: ["3.12"]}}
    services: {db: {image: "postgres:16", ports: ["5432:5432"]}}
    steps:
      - uses: actions/setup-python@v5
        with: {python-version: "${{ matrix.python }}"}
      - if: ${{ (matrix.os == 'ubuntu-latest') && !cancelled() }}
        run: |
          pip install -e ".[test]" && cd tests
          A=$(b) pytest -k "not slow" $A
""",
}
BESIDE_MANIFESTS = {
    "shop/cart.py": "a = 1\n",
    "shop/tax.py": "a = 1\n",
    "tests/test_cart.py": "def test_a():\n    pass\n",
    "src/a.js": "a();\n",
    "src/a.test.js": "test('a', () => {});\n",
    "a_test.go": "package a\nfunc TestA(t *testing.T) {}\n",
    "src/lib.rs": "#[test]\nfn a() {}\n",
    "A.java": "class A { int b() { return 1; } }\n",
    "src/test/java/ATest.java": "class ATest { @Test void b() {} }\n",
}
LINT_REPORTS = {
    "sarif": """{"version": "2.1.0", "runs": [{"tool": {"driver": {"name": "a", "rules": [{"id": "b",
"messageStrings": {"m": {"text": "c {0}"}}}]}}, "originalUriBaseIds": {"R": {"uri": "file:///a/"}}, "results": [
{"ruleId": "b", "level": "error", "message": {"id": "m", "arguments": ["d"]}, "locations": [{"physicalLocation":
{"artifactLocation": {"uri": "a.py", "uriBaseId": "R"}, "region": {"startLine": 1}}}]}]}]}""",
    "checkstyle": '<checkstyle><file name="a.py"><error line="1" severity="error" message="b" source="c"/></file></checkstyle>',
    "code-quality": '[{"description": "a", "check_name": "b", "severity": "major", "location": {"path": "a.py", "lines": {"begin": 1}}}]',
    "rdjson": '{"source": {"name": "a"}, "diagnostics": [{"message": "b", "location": {"path": "a.py", "range": {"start": {"line": 1}}}}]}',
}
JUNIT = """<testsuites><testsuite name="a"><testcase classname="b" name="c" time="0.1" file="a.py" line="2">
<failure message="d">e</failure><system-out>f</system-out></testcase></testsuite></testsuites>"""
JEST = """{"testResults": [{"name": "/a.js", "status": "failed", "assertionResults": [{"ancestorTitles": ["a"],
"title": "b", "status": "failed", "duration": 1, "failureMessages": ["c"], "location": {"line": 1}}]}]}"""
GO_TEST = """{"Action": "output", "Package": "shop/a", "Test": "TestA/b", "Output": "    a_test.go:3: c\\n"}
{"Action": "fail", "Package": "shop/a", "Test": "TestA/b", "Elapsed": 0.1}
"""
SHELL = "f() { a | b; }\ncase $c in d) e && (f);; esac\n[[ g ]] || cat <<H # i\nj\nH\n"
TYPE_ERRORS = "src/a.ts(1,2): error TS2322: b /tmp/c\nFound 1 error.\n"
TAP = "TAP version 13\n# a\nok 1 - b # SKIP\nnot ok 2 c\n  ---\n  at: d\n  ...\n"
CARGO = """     Running unittests src/lib.rs (target/debug/deps/a-1f)
test a::b ... FAILED
failures:
---- a::b stdout ----
c
test result: FAILED. 1 passed
"""
WORKFLOW_COMMANDS = "\x1b[31m::error file=a/../b.py,line=1,title=c%0A::d\n"
SECRETS = "hunter2 ghp_a.a https://a:b@c eyJaaaaaaaa.b.c -----BEGIN RSA PRIVATE KEY-----\n"
MARKDOWN = "`a` ``` @b #1 <c> [d](https://e.example) *f* \\ | \x1b[1m\r\n"
DIFF = (
    f":100644 100644 {'1' * 40} {'2' * 40} M\0a.py\0\0diff --git a/a.py b/a.py\nindex {'1' * 40}..{'2' * 40} 100644\n"
    "--- a/a.py\n+++ b/a.py\n@@ -1 +1,2 @@\n-a\n+b\n+c\n\\ No newline at end of file\n"
)
CODECOV = """\
ignore: ["a/**/*.py", "b/*", '.*_t\\.go$']
coverage:
  status:
    patch: {default: {target: 90%, threshold: 1}}
    project: {web: {paths: [web/, "!web/old"], informational: true}}
component_management:
  default_rules: {statuses: [{type: patch, target: auto}]}
  individual_components:
    - {component_id: api, paths: [api/**]}
"""
POLICY = 'coverage:\n  threshold: 80%\n  exclude: &a ["a/**/*.py", "!b"]\nquality:\n  linters: [{name: a, command: b}]\n'
JSON_LINES = """{"id": ["a", "b[c]"], "outcome": "failed", "seconds": 0.1, "retry": true, "message": "\\u001b[1md", "file": "tests/test_cart.py", "line": 1, "trace": "E e\\n    at f (/job/repo/shop/cart.py:1:2)\\n    at node:g"}
"""
EXPRESSION = "a ${{ !(a.b >= 1) && format('{0}''', a['b']) || contains(fromJSON('[1]'), null) }} b"
CHECK = "name: A\ntargets: {regex: 'acme/.*'}\nschedule: '*/5 1-2 * * mon'\ntimeout: 60\nscript: b\n"
