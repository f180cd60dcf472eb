"""The child's view of a workdir, given the server's own workdir in place of a reference to it."""

import io

import pytest

from mergeward_checks.isolation.workdir import MaskingWorkdir
from mergeward_checks.process.output import CopiedOutput
from tests.support.machine import Machine, sh


def test_output_loses_its_secrets_before_it_is_copied():
    copy = io.BytesIO()
    output = CopiedOutput(copy, ["swordfish"])
    for chunk in (b"a sword", b"fish \xc3", b"\xa9 sword"):
        output.write(chunk)
    output.finish()
    assert copy.getvalue().decode() == "a *** é sword"


@pytest.mark.slow
def test_a_secret_is_masked_across_the_pieces_of_a_long_text(tmp_path):
    with Machine(tmp_path).workdir(variables={"NPM_TOKEN": "swordfish"}) as hosted:
        assert MaskingWorkdir(hosted).mask("swordfish " * 20_000) == "*** " * 20_000


@pytest.mark.slow
def test_only_a_command_that_lists_a_placeholder_gets_its_secret(tmp_path):
    script, env = 'echo "${#TOKEN} $TOKEN"', {"TOKEN": "<placeholder>"}
    with Machine(tmp_path).workdir(withheld={"placeholder": "swordfish"}) as workdir:
        assert sh(workdir, script, env=env, secrets=["placeholder"]).output == "11 <***>\n"
        assert sh(workdir, script, env=env).output == "13 <placeholder>\n"
