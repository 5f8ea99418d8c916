"""Where the store is. The resident hook's client asks too, so this imports next to nothing."""

import os
import sys
from collections.abc import Mapping


def store_root(
    chosen: str | os.PathLike[str] | None = None,
    environment: Mapping[str, str] = os.environ,
    folder: str = "",
) -> str:
    """A relative path starts at `folder`, or else at the current one."""
    default = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
    data = environment.get("XDG_DATA_HOME") or default
    root = chosen or environment.get("CURT_HOME") or os.path.join(data, "curt")
    return os.path.abspath(os.path.join(folder, os.path.expanduser(root)))
