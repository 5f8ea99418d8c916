"""Codex. Its package gives the calls of older versions today's names."""

from curt.model.tools import (
    FetchTool,
    PatchTool,
    Profile,
    ReadTool,
    RulesFormat,
    ShellTool,
    SpawnTool,
    WaitTool,
    WebSearchTool,
    tools_named,
)

PROFILE = Profile(
    name="codex",
    title="Codex",
    package="codex",
    provider="openai",
    payload_signs=(
        {"turn_id": "", "model": ""},
        {"transcript_path": r"(^|[/\\])rollout-[^/\\]*$"},
        {"tool_name": "^apply_patch$"},
    ),
    tools={
        "Bash": ShellTool("command", remark="description"),
        "exec": ShellTool("code", language="javascript"),  # its calls are computed
        "apply_patch": PatchTool("command"),
        "view_image": ReadTool("path", shows_text=False),
        "web__run": FetchTool("url", pages=("open", "ref_id")),
        "web_search": WebSearchTool(),
        "spawn_agent": SpawnTool(),
        "write_stdin": WaitTool(),
        "wait": WaitTool(),
        **tools_named("image_generation update_plan wait_agent"),
    },
    windows_shell="powershell",
    polling=("write_stdin", "*wait_agent"),
    stop_note=("Stop", "stop_hook_active"),
    unwatched_modes=("danger-full-access", "external-sandbox"),
    asking_policies=("untrusted",),
    vague_modes=("default", "bypassPermissions"),  # they say nothing of the sandbox
    output_notes=(r"Exit code:? \d+",),
    truncation_notes=(r"\d+ (?:tokens|chars) truncated",),
    refusals=(r"rejected by user.*|user rejected MCP tool call",),
    folder=".codex",
    folder_variable="CODEX_HOME",
    project_settings=("hooks.json", "config.toml"),
    user_settings=("hooks.json", "config.toml"),
    hooks_off=("codex", r"\bfeatures disable (?:codex_)?hooks\b"),
    hashes_hooks=True,
    controls=(".codex/**", "~/.codex/config.toml", "~/.codex/hooks.json"),
    harmless_settings=(
        r"model\w*|sandbox\w*|approval_policy|mcp_servers|personality|web_search|tui|history"
        r"|notice|file_opener"
    ),
    # PetriFlow's files end in `.rules` too, and only a `map` of theirs could hold these words.
    rules=RulesFormat(
        kind="codex-rules",
        suffix="rules",
        sign=r"(?m)^(?![ \t]*map\s)[^#\n]*\b(prefix_rule|host_executable|network_rule)\s*\(",
        folder="rules",
        takes_byte_order_mark=False,
    ),
)
