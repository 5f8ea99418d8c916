"""Where the store is. The resident hook's client asks too, so this imports next to nothing."""

import os
import sys


def store_root(chosen: str | os.PathLike[str] | None = None) -> str:
    default = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
    data = os.environ.get("XDG_DATA_HOME") or default
    root = chosen or os.environ.get("CURT_HOME") or os.path.join(data, "curt")
    return os.path.abspath(os.path.expanduser(root))
