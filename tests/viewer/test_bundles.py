"""The viewer on bundles."""

from pathlib import Path

from tests.helpers import bash, session_of


def test_a_bundle_is_shown_and_followed(cli, view):
    session_of(bash("echo first"), id="one")
    session_of(bash("echo second"), id="two")
    cli("export", "--to", "bundle", "-o", "team/week.zip")
    Path("team/cut.zip").write_bytes(Path("team/week.zip").read_bytes()[:-200])
    viewer = view("team/week.zip", "team", "--store", "empty")
    assert "the zip is cut short" in viewer.get().text
    assert "echo second" in viewer.get("session?id=two").text
    session_of(bash("echo second"), bash("echo third"), id="two")
    cli("export", "--to", "bundle", "-o", "team/week.zip")
    assert "echo third" in viewer.get("session?id=two").text
