"""Files as the hook found them on the disk, just before a call and just after it.

A log says only where their contents are: among the store's copies, or in git.
"""

from typing import Literal

from msgspec import Struct

_REGULAR = 0o644


class FileState(Struct, frozen=True, omit_defaults=True):
    """One file at one moment. It has a `copy`, or a `blob`, or else `not_kept` says why not."""

    copy: str = ""  # the id of its content in the store. A link's content is its target
    blob: str = ""  # or in git, if the file was as in the last commit
    mode: int = _REGULAR  # its permissions
    size: int | None = None  # in bytes. Unknown for some blobs
    is_link: bool = False
    not_kept: str = ""  # as in "it is larger than 20 MiB"
    staged: str = ""  # the id of a copy of a third version, which only git's index held
    is_prior_work: bool = False  # it held uncommitted work that this session did not make


class FileChange(Struct, frozen=True, omit_defaults=True):
    """A file that appeared, changed or vanished during a call. Its path is absolute and real."""

    path: str
    before: FileState | None = None  # None if it was not there
    after: FileState | None = None
    # Who else could have done it: a call that was running too, or the person.
    also_by: Literal["call", "person"] | None = None

    @property
    def kind(self) -> Literal["appeared", "changed", "vanished"]:
        if self.before is None:
            return "appeared"
        return "changed" if self.after else "vanished"
