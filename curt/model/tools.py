"""What curt knows about the agents' tools."""

from typing import Literal, NamedTuple

FileOp = Literal["read", "write", "delete"]

# Older or narrower spellings, and the name that `.pr` rules know them by.
ALIASES = {"Task": "Agent", "MultiEdit": "Edit"}


class FileTool(NamedTuple):
    op: FileOp
    field: str


FILE_TOOLS = {
    "Read": FileTool("read", "file_path"),
    "NotebookRead": FileTool("read", "notebook_path"),
    "Grep": FileTool("read", "path"),
    "view_image": FileTool("read", "path"),
    "Write": FileTool("write", "file_path"),
    "Edit": FileTool("write", "file_path"),
    "MultiEdit": FileTool("write", "file_path"),
    "NotebookEdit": FileTool("write", "notebook_path"),
}

WRITTEN_FIELDS = ("content", "new_string", "new_source")

# An input field that changes what a tool does. A call that sets it is also named `Tool.field`.
SWITCHES = {"ExitWorktree": "discard_changes", "Monitor": "ws"}


class ShellTool(NamedTuple):
    field: str
    is_posix: bool  # anything else is opaque


SHELL_TOOLS = {
    "Bash": ShellTool("command", True),
    "Monitor": ShellTool("command", True),
    "PowerShell": ShellTool("command", False),
    "exec": ShellTool("code", False),  # a Codex script whose calls are computed
}

_OTHER_TOOLS = """
    Agent AskUserQuestion Bash BashOutput CronCreate CronDelete CronList EnterPlanMode
    EnterWorktree ExitPlanMode ExitWorktree Glob KillShell LS LSP ListAgents Monitor PowerShell
    ReportFindings ScheduleWakeup SendMessage Skill SlashCommand TaskCreate TaskGet TaskList
    TaskOutput TaskStop TaskUpdate TodoWrite ToolSearch WebFetch WebSearch Workflow
    apply_patch exec image_generation spawn_agent update_plan wait wait_agent
    web__run web_search write_stdin
"""

KNOWN_TOOLS = frozenset({*ALIASES, *FILE_TOOLS, *_OTHER_TOOLS.split()})
