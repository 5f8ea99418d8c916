"""OpenCode. Where its two versions name a tool or a field differently, version 1 comes first."""

from curt.model.tools import (
    EditTool,
    FetchTool,
    PatchTool,
    Profile,
    ReadTool,
    ScriptTool,
    SearchTool,
    ShellTool,
    SpawnTool,
    Tool,
    WebSearchTool,
    WriteTool,
    tools_named,
)

_PATH_FIELDS = ("filePath", "path")
_SHELL = ShellTool("command", remark="description", folder="workdir", like="Bash")
_PATCH = PatchTool("patchText", like="apply_patch")
_SUBAGENT = SpawnTool("prompt", like="Agent")
_SETTINGS = ("plugins/curt.js", "opencode.json", "opencode.jsonc")

PROFILE = Profile(
    name="opencode",
    title="OpenCode",
    package="opencode",
    payload_signs=({"opencodeEvent": ""},),
    tools={
        "bash": _SHELL,
        "shell": _SHELL,
        "read": tuple(
            ReadTool(
                path,
                limit="limit",
                line_range=("lineStart", "lineCount", "totalLines"),
                like="Read",
            )
            for path in _PATH_FIELDS
        ),
        "write": tuple(
            WriteTool(
                path,
                content="content",
                created_if=("operation", "create"),
                created_output=("Created file successfully",),
                like="Write",
            )
            for path in _PATH_FIELDS
        ),
        "edit": tuple(
            EditTool(path, old="oldString", new="newString", everywhere="replaceAll", like="Edit")
            for path in _PATH_FIELDS
        ),
        "apply_patch": _PATCH,
        "patch": _PATCH,
        "grep": SearchTool("pattern", path="path", globs="include", shows_text=True, like="Grep"),
        "glob": Tool("pattern", like="Glob"),
        "list": Tool("path", like="LS"),
        "webfetch": FetchTool("url", like="WebFetch"),
        "websearch": WebSearchTool("query", like="WebSearch"),
        "task": _SUBAGENT,
        "subagent": _SUBAGENT,
        "execute": ScriptTool("code"),  # the calls that it makes reach the hook one by one
        "todowrite": Tool(like="TodoWrite"),
        "skill": Tool(like="Skill"),
        "question": Tool(like="AskUserQuestion"),
        **tools_named("invalid lsp plan_enter plan_exit todoread"),
    },
    background_field="background",
    background_detail="stillRunning",
    stop_note=("session.idle", "isSentBack"),
    has_end=False,
    other_variables=("OPENCODE_DB",),
    no_output="(no output)",
    output_notes=(r"\(no output\)", r"Exited with code \d+", r"No files found"),
    truncation_notes=(r"\.\.\.output truncated\.\.\.", r"\d+ (?:lines|bytes) truncated"),
    refusals=(r"The user rejected permission to use this specific tool call(?s:.*?feedback:|.*)",),
    folder=".opencode",
    home_folder=".config/opencode",
    folder_variable="XDG_CONFIG_HOME",
    folder_in_variable="opencode",
    project_settings=(*_SETTINGS, "../opencode.json", "../opencode.jsonc"),
    user_settings=_SETTINGS,
    controls=(
        ".opencode/plugin*/**",
        ".opencode/opencode.json*",
        "opencode.json*",
        "~/.config/opencode/plugin*/**",
        "~/.config/opencode/opencode.json*",
    ),
    notes=("**/.opencode/plans/**", "~/.local/share/opencode/plans/**"),
    harmless_settings=(
        r"\$schema|\w*model|providers?|\w+_providers|agents?|default_agent|commands?|mcp|theme|tui"
        r"|keybinds|permissions?|formatter|lsp|instructions|autoupdate|share|compaction|watcher"
    ),
    hook_variables=r"^OPENCODE_(?:PURE|DISABLE_PROJECT_CONFIG)",
)
