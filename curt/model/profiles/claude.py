"""Claude Code."""

from curt.model.tools import (
    EditTool,
    FetchTool,
    Profile,
    ReadTool,
    SearchTool,
    ShellTool,
    SpawnTool,
    Tool,
    WaitTool,
    WebSearchTool,
    WriteTool,
    tools_named,
)

_EDIT = EditTool(
    "file_path", old="old_string", new="new_string", everywhere="replace_all", several="edits"
)
_OTHER_TOOLS = """
    AskUserQuestion CronCreate CronDelete CronList EnterPlanMode EnterWorktree ExitPlanMode
    KillShell LS LSP ListAgents ReportFindings ScheduleWakeup SendMessage Skill SlashCommand
    TaskCreate TaskGet TaskList TaskStop TaskUpdate TodoWrite ToolSearch Workflow
"""

PROFILE = Profile(
    name="claude-code",
    title="Claude Code",
    package="claude",
    payload_signs=({"prompt_id": ""},),
    tools={
        "Bash": ShellTool("command", remark="description"),
        "Monitor": ShellTool("command", watches=True, socket="ws", switch="ws"),
        "PowerShell": ShellTool("command", is_posix=False),
        "Read": ReadTool(
            "file_path", limit="limit", line_range=("startLine", "numLines", "totalLines")
        ),
        "NotebookRead": ReadTool("notebook_path", shows_text=False),
        "Grep": SearchTool(
            "pattern", path="path", globs="glob", shows_text_if=("output_mode", "content")
        ),
        "Glob": Tool("pattern"),
        "Write": WriteTool(
            "file_path",
            content="content",
            created_if=("type", "create"),
            created_output=("File created",),
        ),
        "Edit": _EDIT,
        "MultiEdit": _EDIT,
        "NotebookEdit": EditTool(
            "notebook_path", new="new_source", is_prose_if=("cell_type", "markdown")
        ),
        "Agent": SpawnTool("prompt"),
        "Task": SpawnTool("prompt"),
        "WebFetch": FetchTool("url", takes_bare_hosts=True),
        "WebSearch": WebSearchTool("query"),
        "BashOutput": WaitTool(),
        "TaskOutput": WaitTool(),
        "ExitWorktree": Tool(switch="discard_changes"),
        **tools_named(_OTHER_TOOLS),
    },
    aliases={"Task": "Agent", "MultiEdit": "Edit"},
    renamed=("Task",),
    polling=(
        "BashOutput",
        "TaskOutput",
        "TaskList",
        "TaskGet",
        "ListAgents",
        "Monitor",
        "ScheduleWakeup",
    ),
    background_field="run_in_background",
    background_detail="backgroundTaskId",
    duration_details={"durationSeconds": 1000, "durationMs": 1},
    stop_note=("Stop", "stop_hook_active"),
    folder=".claude",
    folder_variable="CLAUDE_CONFIG_DIR",
    project_variable="CLAUDE_PROJECT_DIR",
    project_settings=("settings.json", "settings.local.json"),
    user_settings=("settings.json",),
    controls=(
        ".claude/settings*.json",
        ".mcp.json",
        "~/.claude/settings*.json",
        "~/.claude.json",
        "~/.claude/.claude.json",
    ),
    notes=("**/.claude/plans/**", "**/.claude/projects/*/memory/**"),
    worktrees=".claude/worktrees",
)
