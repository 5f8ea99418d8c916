"""GitHub Copilot CLI. Its package gives each tool one name, whichever source tells of a call."""

from curt.model.tools import (
    EditTool,
    FetchTool,
    PatchTool,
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

HOOK_FOLDER_VARIABLE = "COPILOT_HOOK_DIR"  # the folder of the file that has the running entry
_OTHER_TOOLS = """
    ask_user fetch_copilot_cli_documentation list_agents list_bash read_agent report_intent
    session_store_sql stop_bash stop_powershell task_complete update_todo write_agent
"""
# Other clients send a time too, but with a call's id, or with a transcript of another name.
_OTHERS_FIELDS = dict.fromkeys(("tool_use_id", "prompt_id", "turn_id", "cursor_version"))

PROFILE = Profile(
    name="copilot",
    title="Copilot CLI",
    package="copilot",
    payload_signs=(
        {"session_id": "", "timestamp": "", "transcript_path": None} | _OTHERS_FIELDS,
        {"timestamp": "", "transcript_path": r"[/\\]events\.jsonl$"} | _OTHERS_FIELDS,
        {"sessionId": "", "cwd": "", "hookEventName": None, "session_id": None} | _OTHERS_FIELDS,
    ),
    tools={
        "bash": ShellTool("command", like="Bash", remark="description"),
        "powershell": ShellTool("command", like="PowerShell", language="powershell"),
        "view": ReadTool("path", like="Read", limit="view_range"),
        "create": WriteTool(
            "path", like="Write", content="file_text", created_output=("Created file",)
        ),
        "edit": EditTool("path", like="Edit", old="old_str", new="new_str"),
        "apply_patch": PatchTool("command"),
        "grep": SearchTool(
            "pattern",
            like="Grep",
            path="paths",
            globs="glob",
            shows_text_if=("output_mode", "content"),
        ),
        "glob": Tool("pattern", like="Glob"),
        "task": SpawnTool("prompt", like="Agent"),
        "web_fetch": FetchTool("url", like="WebFetch", takes_bare_hosts=True),
        "web_search": WebSearchTool("query", like="WebSearch"),
        "skill": Tool(like="Skill"),
        "read_bash": WaitTool(like="BashOutput"),
        "read_powershell": WaitTool(like="BashOutput"),
        "write_bash": WaitTool(like="write_stdin"),
        "write_powershell": WaitTool(like="write_stdin"),
        **tools_named(_OTHER_TOOLS),
    },
    windows_shell="powershell",
    polling=("read_bash", "read_powershell", "read_agent", "list_agents", "list_bash"),
    background_detail="shellId",
    stop_note=("Stop", "stop_hook_active"),
    subagents_have_sessions=True,
    failure_status=0,  # any other blocks the call
    unwatched_modes=("allow-all",),
    truncation_notes=("Output too large to read at once",),
    refusals=(r"The user rejected this tool call\.(?: User feedback:)?",),
    folder=".copilot",
    folder_variable="COPILOT_HOME",
    project_variable="COPILOT_PROJECT_DIR",
    other_variables=(HOOK_FOLDER_VARIABLE,),
    # A project's files are in GitHub's folder, which has much else in it.
    project_settings=("../.github/hooks/*.json", "../.github/copilot/settings*.json"),
    user_settings=("hooks/*.json", "settings.json", "config.json"),
    controls=(
        ".github/hooks/**",
        ".github/copilot/settings*.json",
        ".github/mcp.json",
        "~/.copilot/hooks/**",
        "~/.copilot/*.json",
    ),
    notes=("**/.copilot/session-state/*/plan.md", "**/.copilot/session-state/*/files/**"),
    harmless_settings=r"model|theme|banner|effortLevel|includeCoAuthoredBy|(?:allowed|denied)Urls",
)
