"""A made-up agent that shares no tool, event or reply with the real ones."""

from curt.model.tools import EditTool, FetchTool, Profile, ReadTool, ShellTool, WriteTool

PROFILE = Profile(
    name="toy",
    title="Toy",
    package="toy",
    payload_signs=({"moment": "", "chat": ""},),
    tools={
        "sh": ShellTool("line"),
        "peek": ReadTool("where"),
        "put": WriteTool("where", content="text"),
        "swap": EditTool("where", old="was", new="now"),
        "browse": FetchTool("address"),
    },
    folder=".toy",
    folder_variable="TOY_HOME",
    project_settings=("toy.conf",),
)
