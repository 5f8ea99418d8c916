"""Claude Code."""

from curt.model.tools import (
    EditTool,
    FetchTool,
    Profile,
    ReadTool,
    RulesFormat,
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
    provider="anthropic",
    payload_signs=({"prompt_id": ""},),
    tools={
        "Bash": ShellTool("command", remark="description"),
        "Monitor": ShellTool("command", watches=True, socket="ws", switch="ws"),
        "PowerShell": ShellTool("command", language="powershell"),
        "Read": ReadTool(
            "file_path",
            limit="limit",
            cuts_at=2000,
            line_range=("startLine", "numLines", "totalLines"),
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
    no_output="(Bash completed with no output)",
    error_tags=("<tool_use_error>", "</tool_use_error>"),
    unwatched_modes=("bypassPermissions",),
    escalation_fields=("dangerouslyDisableSandbox", "description"),
    output_notes=(
        r"Exit code:? \d+",
        r"No (?:matches|files) found",
        r"\(\w* ?completed with no output\)",
        r"<(?P<empty_tag>[\w-]+)></(?P=empty_tag)>",
        r"Shell cwd was reset to .*",
    ),
    truncation_notes=(r"\d+ (?:characters|lines) truncated", "<persisted-output>"),
    refusals=(
        r"The user doesn't want to proceed with this tool use\.(?s:.*?the user said:|.*)",
        r"Rejected by the user\.|User (?:rejected|denied|declined).*",
    ),
    interruptions=("[Request interrupted", "API Error"),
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
    harmless_settings=(
        r"permissions|allow|ask|deny|defaultMode|additionalDirectories|\$schema|theme|language"
        r"|model\w*|effortLevel|alwaysThinkingEnabled|outputStyle|statusLine|attribution|verbose"
        r"|includeCoAuthoredBy|cleanupPeriodDays|autoUpdates\w*|spinner\w+|sandbox\w*|mcpServers"
        r"|enableAllProjectMcpServers|(?:en|dis)abledMcpjsonServers"
    ),
    hook_variables=r"^CLAUDE_CODE_(?:SIMPLE|SAFE|BARE)",
    # Broken settings count too, so that their error is the one reported.
    rules=RulesFormat(
        kind="claude-settings",
        suffix="json",
        sign=(
            r'\A\s*\{\s*\}\s*\Z|claude-code-settings|"(?:permissions|hooks|env|model|enabledPlugins'
            r"|statusLine|sandbox|attribution|apiKeyHelper|includeCoAuthoredBy|cleanupPeriodDays"
            r"|outputStyle|alwaysThinkingEnabled|disableAllHooks|enableAllProjectMcpServers"
            r'|enabledMcpjsonServers|allowManagedPermissionRulesOnly)"\s*:'
        ),
        unless=r'"places"|"transitions"\s*:',  # a net is JSON too
    ),
)
