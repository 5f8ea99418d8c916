"""Cursor. Its hooks are told of an edit as a `Read` and then a `Write` of the whole file."""

from curt.model.tools import (
    DeleteTool,
    EditTool,
    Profile,
    ReadTool,
    SearchTool,
    ShellTool,
    SpawnTool,
    WriteTool,
)

PROFILE = Profile(
    name="cursor",
    title="Cursor",
    package="cursor",
    payload_signs=({"cursor_version": ""},),
    empty_reply="{}",  # no output counts as a failure, which blocks in enforce mode
    # Its hooks say `file_path`. The forms with `path` are the model's, in case one comes through.
    tools={
        "Shell": ShellTool("command", remark="description", like="Bash"),
        "Read": (ReadTool("file_path", like="Read"), ReadTool("path", like="Read")),
        "Grep": SearchTool(
            "pattern",
            path="file_path",
            other_path="path",
            globs="glob",
            shows_text=True,
            shows_text_if=("output_mode", "content"),
            like="Grep",
        ),
        "Write": (
            WriteTool("file_path", content="content", like="Write"),
            WriteTool("path", content="contents", like="Write"),
        ),
        "StrReplace": EditTool(
            "path", old="old_string", new="new_string", everywhere="replace_all", like="Edit"
        ),
        "Delete": (DeleteTool("file_path"), DeleteTool("path")),
        "Task": SpawnTool("prompt"),
    },
    windows_shell="powershell",
    stop_note=("stop", "again"),
    notes_every_stop=True,
    folder=".cursor",
    project_variable="CURSOR_PROJECT_DIR",
    project_settings=("hooks.json",),
    user_settings=("hooks.json",),
    controls=(".cursor/*.json", "~/.cursor/*.json"),
    notes=("**/.cursor/plans/**",),
)
