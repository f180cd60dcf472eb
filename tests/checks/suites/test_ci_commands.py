"""The steps and test commands that Go, Rust, Ruby and PHP projects take from their CI."""

import json

import pytest

from tests.checks.suites.test_ci import commands_of, notes_of, preparing_of, workflow
from tests.checks.suites.test_php import FEE as PHP_FEE
from tests.checks.suites.test_php import TEST as PHP_TEST
from tests.checks.suites.test_ruby import RSPEC, SPEC, TAXED, UNTESTED
from tests.support.projects import GO, GO_FEE, GO_TAX, GO_UNTESTED, RUST, RUST_FEE
from tests.support.tools import needs

pytestmark = pytest.mark.slow

PHP = {
    "composer.json": json.dumps(
        {
            "autoload": {"psr-4": {"Shop\\": "src/"}},
            "scripts": {"test": "@php vendor/bin/phpunit --exclude-group a"},
        }
    ),
    "src/Fee.php": PHP_FEE,
    "tests/FeeTest.php": PHP_TEST,
}


@pytest.mark.parametrize(
    ("files", "written", "taken"),
    [
        (GO, "go test -v -race -coverprofile c.out -tags=db ./...", ["go test -race -tags db ./..."]),
        (GO, "gotestsum --format dots -- -short ./fee", ["go test -short ./fee"]),
        (GO, "go test -run '^$' -bench . ./...", []),
        (GO, "go test $(go list ./... | grep -v x)", []),
        (RUST, "cargo +stable test --locked --all-features -- --nocapture", ["cargo test --all-features"]),
        (
            RUST,
            "cargo nextest run --profile ci -F a --test-threads 1",
            ["cargo test -F a -- --test-threads 1"],
        ),
        (RUST, "cargo test --doc", []),
        (RUST, "cargo test -F a --manifest-path ./Cargo.toml", ["cargo test -F a"]),
        (RUST, "cargo test -F a --manifest-path other/Cargo.toml", []),
        (PHP, "composer exec phpunit -- --exclude-group a", ["phpunit --exclude-group a"]),
        (RSPEC, "bundle exec rspec -f j -o out.json --fail-fast -t ~slow", ["rspec -t '~slow'"]),
        (RSPEC, "bin/rails db:test:prepare test test:system", ["rails db:test:prepare test"]),
        (RSPEC, "bundle exec rake", []),
        (PHP, "php -d a=1 vendor/bin/phpunit --coverage-html out -c ci.xml", ["phpunit -c ci.xml"]),
        (PHP, "composer test", ["phpunit --exclude-group a"]),
        (PHP, "php artisan test --parallel --testsuite=Unit", ["phpunit --testsuite Unit"]),
    ],
)
def test_the_test_command_keeps_what_chooses_and_builds_the_tests(files, written, taken):
    assert commands_of(files | workflow(written)) == taken


@pytest.mark.parametrize(
    ("files", "install", "linter", "preparing", "tests"),
    [
        (GO, "go mod download", "go vet ./...", "go generate ./...", "go test ./..."),
        (RUST, "cargo fetch", "cargo clippy", "cargo run --bin codegen", "cargo test"),
        (RSPEC, "bundle install", "bundle exec rubocop", "bin/rails db:schema:load", "bundle exec rspec"),
        (PHP, "composer install -n", "vendor/bin/phpstan", "php artisan key:generate", "vendor/bin/phpunit"),
    ],
)
def test_preparing_steps_run_and_linters_are_named(files, install, linter, preparing, tests):
    files = files | workflow(install, linter, preparing, tests)
    assert preparing_of(files) == [preparing]
    assert f"were not run: `{linter}` (a linter)." in notes_of(files)


def test_a_change_that_narrows_the_command_is_tested_by_the_bases_too():
    base = GO | workflow("go test ./...")
    assert commands_of(GO | workflow("go test -skip TestFee ./..."), base) == ["go test ./..."]


FEATURED = RUST | {"Cargo.toml": RUST["Cargo.toml"] + "[features]\ntax = []\n"}


@pytest.mark.parametrize(
    ("files", "base", "head", "expected"),
    [
        (GO, "go test -tags db ./...", "go test ./...", ["go test -tags db ./..."]),
        (GO, "go test -tags db ./...", "go vet ./...", ["go test -tags db ./..."]),
        (GO, "go test -tags db ./...", "go test -tags db,web ./...", ["go test -tags db,web ./..."]),
        (
            GO,
            "go test -tags a ./...",
            "go test -tags b ./...",
            ["go test -tags a ./...", "go test -tags b ./..."],
        ),
        (FEATURED, "cargo test --features tax", "cargo test", ["cargo test --features tax"]),
        (
            FEATURED,
            "cargo test --all-features",
            "cargo test -F tax",
            ["cargo test --all-features", "cargo test -F tax"],
        ),
    ],
)
def test_a_change_cannot_drop_tests_by_taking_a_tag_or_feature_from_the_command(files, base, head, expected):
    assert commands_of(files | workflow(head), files | workflow(base)) == expected


def test_the_bases_command_is_not_run_for_a_feature_that_was_removed():
    base = FEATURED | workflow("cargo test --features tax")
    assert commands_of(RUST | workflow("cargo test"), base) == ["cargo test"]


def test_the_bases_command_is_not_run_for_a_crate_that_was_renamed():
    renamed = RUST | {"Cargo.toml": RUST["Cargo.toml"].replace("shop", "till")}
    base = RUST | workflow("cargo test -p shop")
    assert commands_of(renamed | workflow("cargo test -p till"), base) == ["cargo test -p till"]


@needs("bwrap", "go")
def test_go_runs_the_steps_and_the_tagged_tests(bench):
    tagged = '//go:build db\n\npackage fee\n\nimport "testing"\n\nfunc TestMade(t *testing.T) { _ = made }\n'
    steps = ["printf 'package fee\\nconst made = 1\\n' > fee/made_test.go", "go test -tags db ./..."]
    files = GO | {"fee/db_test.go": tagged} | workflow(*steps)
    measured = bench.run(files, {"fee/fee.go": GO_FEE + GO_TAX})
    assert measured.lines == {"fee/fee.go": GO_UNTESTED}
    assert sorted(case.id[-1] for case in measured.cases) == ["TestFee", "TestMade"]


@needs("bwrap", "cargo", "cargo-llvm-cov")
def test_rust_measures_the_features_of_each_command(bench):
    files = RUST | {"Cargo.toml": RUST["Cargo.toml"] + "[features]\ntax = []\n"}
    files |= workflow("echo 5 > rate", "cargo test", "cargo test --features tax")
    change = {
        "src/lib.rs": RUST_FEE + '#[cfg(feature = "tax")]\npub fn tax() -> u32 {\n    5\n}\n',
        "tests/tax.rs": '#[cfg(feature = "tax")]\n#[test]\nfn a_tax() {\n'
        '    assert_eq!(std::fs::read_to_string("rate").unwrap().trim(), shop::tax().to_string());\n}\n',
    }
    covered, missing = bench.run(files, change).lines["src/lib.rs"]
    assert (6 in covered, missing) == (True, [])


@needs("bwrap", "ruby", "rspec")
def test_ruby_runs_the_steps_and_leaves_out_the_tag(bench):
    more = (
        '  it("is set up") { expect(File.read("db.yml")).to eq("a\\n") }\n  it("x", :live) { raise }\nend\n'
    )
    files = RSPEC | {"spec/fee_spec.rb": SPEC.removesuffix("end\n") + more}
    files |= workflow("echo a > db.yml", "rspec --tag '~live' spec/*_spec.rb")
    assert bench.run(files, {"lib/fee.rb": TAXED}).lines == UNTESTED


@needs("bwrap", "php", "phpunit", "composer")
def test_php_runs_the_steps_and_leaves_out_the_group(bench):
    more = (
        '    public function testSetUp(): void { $this->assertFileExists(".env"); }\n\n'
        "    /** @group live */\n    public function testLive(): void { $this->fail(); }\n}\n"
    )
    files = PHP | {"tests/FeeTest.php": PHP_TEST.removesuffix("}\n") + more}
    files |= workflow("touch .env", "vendor/bin/phpunit --exclude-group live")
    measured = bench.run(files, {"src/Fee.php": PHP_FEE.replace("10)", "5 * 2)")})
    assert measured.lines == {"src/Fee.php": ([8], [])}
