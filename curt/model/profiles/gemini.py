"""Gemini CLI. Where a tool has two forms, the second is that of older versions."""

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

LINE_RANGE = ("first_line", "lines", "total_lines")
_OTHER_TOOLS = """
    activate_skill complete_task get_internal_docs list_background_processes list_mcp_resources
    read_mcp_resource save_memory update_topic
"""

PROFILE = Profile(
    name="gemini",
    title="Gemini CLI",
    package="gemini",
    provider="gcp.gemini",
    payload_signs=(
        {"hook_event_name": r"^(?:(?:Before|After)(?:Tool|Agent|Model)|PreCompress)"},
        {"timestamp": "", "transcript_path": r"^$|[/\\]chats[/\\][^/\\]*\.jsonl?$"},
    ),
    tools={
        "run_shell_command": tuple(
            ShellTool("command", remark="description", folder=folder, like="Bash")
            for folder in ("dir_path", "directory")
        ),
        "read_file": (
            ReadTool("file_path", limit="end_line", line_range=LINE_RANGE, like="Read"),
            ReadTool("absolute_path", limit="limit", line_range=LINE_RANGE, like="Read"),
        ),
        "read_many_files": SearchTool(
            path="include", other_path="paths", shows_text=True, like="Grep"
        ),
        "grep_search": SearchTool(
            "pattern", path="dir_path", globs="include_pattern", shows_text=True, like="Grep"
        ),
        "search_file_content": SearchTool(
            "pattern",
            path="dir_path",
            other_path="path",
            globs="include",
            shows_text=True,
            like="Grep",
        ),
        "glob": Tool("pattern", like="Glob"),
        "list_directory": Tool("dir_path", like="LS"),
        "write_file": WriteTool(
            "file_path", content="content", created_output=("Successfully created",), like="Write"
        ),
        "replace": EditTool(
            "file_path",
            old="old_string",
            new="new_string",
            everywhere="allow_multiple",
            like="Edit",
        ),
        "web_fetch": (
            FetchTool("url", prose="prompt", like="WebFetch"),  # with the setting `directWebFetch`
            FetchTool("prompt", prose="prompt", like="WebFetch"),
        ),
        "google_web_search": WebSearchTool("query", like="WebSearch"),
        "invoke_agent": SpawnTool("prompt", like="Agent"),
        "codebase_investigator": SpawnTool("objective", like="Agent"),
        "read_background_output": WaitTool(like="BashOutput"),
        "write_todos": Tool(like="TodoWrite"),
        "ask_user": Tool(like="AskUserQuestion"),
        "enter_plan_mode": Tool(like="EnterPlanMode"),
        "exit_plan_mode": Tool(like="ExitPlanMode"),
        **tools_named(_OTHER_TOOLS),
    },
    windows_shell="powershell",
    polling=("read_background_output", "list_background_processes"),
    background_field="is_background",
    background_detail="background_pid",
    stop_note=("AfterAgent", "stop_hook_active"),
    truncation_notes=(r"\[[\d,.]+ characters omitted\]",),
    refusals=(r"\[Operation Cancelled\] Reason: User denied execution\.",),
    interruptions=("[The previous response was interrupted",),
    folder=".gemini",
    folder_variable="GEMINI_CLI_HOME",
    folder_in_variable=".gemini",
    other_variables=("GEMINI_CLI_SYSTEM_SETTINGS_PATH", "GEMINI_CLI_SYSTEM_DEFAULTS_PATH"),
    project_settings=("settings.json",),
    user_settings=("settings.json", "trustedFolders.json"),
    controls=(
        ".gemini/settings.json",
        ".gemini/policies/**",
        "~/.gemini/settings.json",
        "~/.gemini/policies/**",
        "~/.gemini/trustedFolders.json",
    ),
    notes=("**/.gemini/tmp/*/**/plans/**", "**/.gemini/tmp/*/memory/**"),
    worktrees=".gemini/worktrees",
    harmless_settings=r"ui|general|privacy|context|mcpServers",
    hook_variables=r"^GEMINI_CLI_",
)
