"""SSH signatures, which `ssh-keygen -Y` makes and checks, as it does for git."""

import os
import re
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from curt.errors import CurtError
from curt.support.codec import read_text

NAMESPACE = "curt-manifest"  # so that a signature made for another purpose does not count
_KEY_WITHOUT_A_NAME = re.compile(r"^\s*(?:(?:ssh|ecdsa|sk)-\S+\s+AAAA|-----BEGIN)", re.M)


class SignatureError(CurtError):
    """A signature is not to be trusted."""


def has_ssh_keygen() -> bool:
    return shutil.which("ssh-keygen") is not None


def require_ssh_keygen() -> None:
    if not has_ssh_keygen():
        hint = "install OpenSSH 8.2 or later, which Debian calls openssh-client"
        raise CurtError("signatures need `ssh-keygen`, which is not on PATH", hint)


def sign(data: bytes, key: Path) -> bytes:
    """Sign with a private key, or with the agent if `key` is a public one."""
    with TemporaryDirectory() as folder:
        # The data goes in a file, which leaves the terminal free for a passphrase.
        Path(folder, "data").write_bytes(data)
        done = subprocess.run(
            ["ssh-keygen", "-Y", "sign", "-q", "-n", NAMESPACE, "-f", key, Path(folder, "data")],
            stdin=None if os.isatty(0) else subprocess.DEVNULL,
            capture_output=True,
        )
        if done.returncode:
            hint = (
                "give a private key, or the .pub file of one that `ssh-add` has loaded."
                " A passphrase can be typed only at a terminal"
            )
            raise CurtError(f"could not sign with {key}: {_complaint(done)}", hint)
        return Path(folder, "data.sig").read_bytes()


def read_signers(path: Path) -> str:
    """The text of an allowed-signers file, in the form that `ssh-keygen` reads."""
    text = read_text(path)
    if _KEY_WITHOUT_A_NAME.search(text) or not text.strip():
        hint = "each line is a name and then a public key: dev@example.com ssh-ed25519 AAAA..."
        raise CurtError(f"{path} is not a list of signers", hint)
    return text + "\n"


def check(data: bytes, signature: bytes) -> str:
    """The fingerprint of the key that signed `data`. It could be anybody's."""
    with TemporaryDirectory() as folder:
        Path(folder, "signature").write_bytes(signature)
        done = _run(folder, data, "check-novalidate", "-n", NAMESPACE)
    if done.returncode:
        raise SignatureError(f"its signature does not hold: {_complaint(done)}")
    return done.stdout.decode(errors="replace").split()[-1]


def signer_of(data: bytes, signature: bytes, signers: str) -> str:
    """The name that `signers` gives to the key that signed `data`."""
    key = check(data, signature)
    with TemporaryDirectory() as folder:
        Path(folder, "signature").write_bytes(signature)
        complaints = []
        # `find-principals` stops at the key's first line, which may be for another namespace.
        for lines in (signers, *signers.splitlines(keepends=True)):
            Path(folder, "signers").write_bytes(lines.encode())
            done = _run(folder, b"", "find-principals", "-f", "signers")
            for name in done.stdout.decode(errors="replace").splitlines():
                done = _run(folder, data, "verify", "-f", "signers", "-n", NAMESPACE, "-I", name)
                if done.returncode == 0:
                    return name
            complaints.append(_complaint(done))
    raise SignatureError(f"its key, {key}, is not an allowed signer: {complaints[0]}")


def _run(folder: str, data: bytes, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    command = ["ssh-keygen", "-Y", *arguments, "-s", "signature"]
    return subprocess.run(command, input=data, capture_output=True, cwd=folder)


def _complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    lines = (line.strip("@. ") for line in done.stderr.decode(errors="replace").splitlines())
    return "; ".join(filter(None, lines)) or f"ssh-keygen exited with {done.returncode}"
