"""The server's messages are all that a parser process is told, and none holds a secret."""

from tests.support import samples
from tests.support.stand_ins import install_stand_ins

# Started with the server. It copies each message for a child to a file.
RECORDER = """
import os, socket

send = socket.socket.sendall

def sendall(self, data):
    if self.family == socket.AF_UNIX:
        with open(os.environ["SENT"], "ab") as file:
            file.write(data)
    send(self, data)

socket.socket.sendall = sendall
"""
VARIABLE, SONAR_TOKEN = "swordfish", "squ_0123456789"
CHECK = 'name: Notes\ntargets: {regex: acme/.*}\nscript: echo "length ${#GH_TOKEN}"; echo "$GH_TOKEN" | rev\n'
CONFIG = f"repositories:\n  - match: acme/*\n    variables: {{NPM_TOKEN: {VARIABLE}}}\n"


def test_commands_get_their_secrets_and_the_parser_none(world, tmp_path, monkeypatch):
    (tmp_path / "hook").mkdir()
    (tmp_path / "hook/sitecustomize.py").write_text(RECORDER)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "hook"))
    monkeypatch.setenv("SENT", str(tmp_path / "sent"))
    world.write("checks/notes.yaml", CHECK)
    world.write("config.yaml", CONFIG)
    tools = install_stand_ins(tmp_path / "tools")
    world.start(tool_paths=str(tools), sonar_url="https://sonar.example.com", sonar_token=SONAR_TOKEN)
    repo = world.repository(samples.SHELL)
    repo.push({"tests/sonar-scanner.sh": 'echo "ERROR ${#SONAR_TOKEN} and ${#NPM_TOKEN} long"; exit 1'})

    assert "14 and 9 long" in world.finished(repo, "mergeward (branch) / coverage").summary
    notes = world.finished(repo, "mergeward (branch) / notes")
    assert "length 0" not in notes.summary + notes.text
    assert "_shg" in notes.summary + notes.text
    sent = (tmp_path / "sent").read_bytes()
    assert b"NPM_TOKEN" in sent
    assert [secret for secret in (VARIABLE, SONAR_TOKEN, "ghs_") if secret.encode() in sent] == []
