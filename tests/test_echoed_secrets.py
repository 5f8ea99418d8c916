"""A secret that only a call's input reveals is hidden wherever a later event repeats it."""

import pytest
from msgspec.structs import replace

from curt.model.events import Call, Result, VerdictEvent, encode
from curt.redaction.redactor import Redactor
from tests.helpers import noise

SECRET = noise(12)
RESULT = Result(2, "c1", "ok")
VERDICT = VerdictEvent(ts=2, call="c1", policy="p", mode="enforce", action="deny")
ECHOES = {
    "output": replace(RESULT, output=f"using {SECRET}"),
    "before": replace(RESULT, before=f"using {SECRET}"),
    "detail": replace(RESULT, detail={"url": f"using {SECRET}"}),
    "deep in detail": replace(RESULT, detail={"steps": [{"said": [f"using {SECRET}"]}]}),
    "key in detail": replace(RESULT, detail={SECRET: 1}),
    "reason": replace(VERDICT, reason=f"it uses {SECRET}"),
}


@pytest.mark.parametrize("field", ECHOES)
def test_a_repeated_secret_is_hidden(field):
    redactor, echo = Redactor(lambda: bytes(32)), ECHOES[field]
    assert redactor.event(echo) == echo  # on its own, it does not look like a secret
    redactor.event(Call(1, "c1", "Bash", {"command": f"deploy --password {SECRET}"}))
    assert SECRET.encode() not in encode(redactor.event(echo))


@pytest.mark.parametrize("field", [name for name in ECHOES if name != "reason"])
def test_so_is_one_from_the_input_that_a_hook_rewrote(field):
    result = replace(ECHOES[field], input={"command": f"deploy --password {SECRET}"})
    assert SECRET.encode() not in encode(Redactor(lambda: bytes(32)).event(result))
