"""`curt run` in a terminal."""

from collections import Counter
from collections.abc import Iterator

from rich.text import Text

from curt.model import events
from curt.model.profiles import without_error_tags
from curt.model.site import Site
from curt.model.timeline import RecordedCall
from curt.report.wording import count
from curt.supervisor.supervise import Ending
from curt_cli.terminal import badge, block, call_label, clip, line, wrap

_INDENT = 6


class LiveView:
    """A run as it happens: its messages, its numbered calls, and any objection or failure."""

    def __init__(self, workdir: str) -> None:
        self.numbers: dict[str, int] = {}
        self.verdicts: dict[str, str] = {}
        self._site = Site.of(workdir)

    def draw(self, event: events.Event) -> Iterator[Text]:
        match event:
            case events.Message():
                yield from (Text(), *block(event.text), Text())
            case events.Call():
                n = self.numbers.setdefault(event.id, len(self.numbers) + 1)
                who = line(f"[{event.subagent[:7]}] " if event.subagent else "", "dim")
                label = call_label(event.tool, RecordedCall(n, event).target_in(self._site.shorten))
                yield clip(Text.assemble(f"#{n}".ljust(_INDENT), who, label))
            case events.VerdictEvent(call=events.STOP):
                if event.reason:
                    yield Text("stop")
                    yield from wrap(self._status(event.call, event.action, event.reason), _INDENT)
            case events.VerdictEvent() if event.action != "allow":
                action = self.verdicts[event.call] = "warn" if event.action == "warn" else "deny"
                yield from wrap(self._status(event.call, action, event.reason or ""), _INDENT)
            case events.Result() if (
                event.outcome != "ok" and self.verdicts.get(event.call) != "deny"
            ):
                first = without_error_tags(event.output.strip()).partition("\n")[0]
                status = self._status(event.call, event.outcome, first[:300])
                yield clip(Text(" " * _INDENT) + status)

    def _status(self, call: str, word: str, text: str) -> Text:
        n = self.numbers.get(call)
        earlier = f"#{n} " if n and n != len(self.numbers) else ""
        return Text.assemble(earlier, badge(word), " ", line(text, "dim"))


def draw_ending(ending: Ending, view: LiveView) -> Iterator[Text]:
    if ending.stopped:
        yield from (Text(), line(f"Stopped the agent: {ending.stopped}", "bold red"))
    if ending.session is None:
        return
    verdicts = Counter(view.verdicts.values())
    calls = count(len(view.numbers), "call")
    tally = f"{calls}, {verdicts['deny']} denied, {verdicts['warn']} warned."
    if tokens := ending.session.tokens:
        tally += f" The session has used {tokens[0]:,} tokens in and {tokens[1]:,} out."
    yield Text(tally, "bold")
    if ending.advice:
        advice = f"To allow them, add: -- {ending.advice}"
        yield line(f"The agent's own permissions refused calls. {advice}", "yellow")
    yield line(f"Log: {ending.session.path}")
