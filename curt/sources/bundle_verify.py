"""`curt verify` on a bundle: its signature, its manifest, and each log against that."""

from collections.abc import Iterator, Mapping

from msgspec.structs import asdict

from curt.errors import CurtError
from curt.sources.bundle import (
    CHECKSUMS,
    SIGNATURE,
    BrokenBundleError,
    Bundle,
    ListedLog,
    Manifest,
    open_bundle,
    sha256,
)
from curt.store.verify import Verified, verify_data
from curt.support import signatures
from curt.support.signatures import SignatureError

_MOST_ADDED = 20  # that are named one by one


def verify_bundle(
    path: str, signers: str | None, heads: Mapping[str, str] | None = None
) -> list[Verified]:
    """A report on the bundle as a whole, which has no session, and then one for each log."""
    whole = Verified(session="", path=path, status="intact", events=0, head="")
    try:
        bundle = open_bundle(path)
        manifest = bundle.manifest
        whole.history += _origin(manifest)
        _check_signature(bundle, signers, whole)
    except BrokenBundleError as error:
        _fail(whole, error.message)
        return [whole]
    except CurtError as error:
        raise CurtError(f"{path} cannot be verified: {error.message}", error.hint) from None
    added = bundle.added()
    for name in added[:_MOST_ADDED]:
        _fail(whole, f"{name} was added: it is not in the manifest")
    if len(added) > _MOST_ADDED:
        _fail(whole, f"so were {len(added) - _MOST_ADDED:,} more files")
    logs = [_check_log(bundle, log, whole, heads) for log in manifest.logs]
    return [whole, *logs]


def unsigned(report: Verified) -> Verified:
    """The report of a loose log, where only signed ones will do."""
    if report.status == "intact":
        report.status = "untrusted"
    report.damage.append("it is not in a bundle's zip, so no signature covers it")
    return report


def _origin(manifest: Manifest) -> Iterator[str]:
    yield f"it says that curt {manifest.curt} made it at {manifest.created:%Y-%m-%d %H:%M %Z}"
    options = ", ".join(f"{name} {value}" for name, value in manifest.selection.items())
    yield f"selected: {options or 'the whole store'}"
    yield from (f"left out, as it could not be read: {name}" for name in manifest.left_out)


def _check_signature(bundle: Bundle, signers: str | None, whole: Verified) -> None:
    if signers is None and SIGNATURE not in bundle.entries:
        whole.history.append("it is not signed, so anyone could have made or rewritten it")
        return
    try:
        if SIGNATURE not in bundle.entries:
            raise SignatureError("it is not signed, or its signature was removed")
        signed = bundle.read(CHECKSUMS), bundle.read(SIGNATURE)
        if signers is not None:
            whole.signer = signatures.signer_of(*signed, signers)
            whole.history.append(f"signed by {whole.signer}, who is an allowed signer")
            return
        if signatures.has_ssh_keygen():
            signatures.check(*signed)
        whole.history.append(
            "the signer was not checked, so anyone could have made or rewritten it: give --signers"
        )
    except SignatureError as error:
        whole.status = "untrusted"
        whole.damage.append(error.message)


def _check_log(
    bundle: Bundle, listed: ListedLog, whole: Verified, heads: Mapping[str, str] | None
) -> Verified:
    path = f"{whole.path}/{listed.file}"
    try:
        data = bundle.read(listed.file)
        report = verify_data(data, path, heads)
    except CurtError as error:
        report = Verified(listed.session, path, "corrupt", 0, "", listed.events, [error.message])
        _fail(whole, f"{listed.file} is missing or cannot be read")
        return report
    is_as_listed = (report.events, report.head) == (listed.events, listed.head)
    is_same_session = report.session == listed.session or listed.status != "intact"
    if sha256(data) != listed.sha256 or not is_as_listed or not is_same_session:
        report.session = listed.session
        report.lost = max(report.lost, listed.events - report.events)
        _fail(report, "it was changed or cut: it is not the log that the manifest describes")
        _fail(whole, f"{listed.file} does not match the manifest")
        return report
    report.signer = whole.signer
    if listed.status != "intact":
        report.history.append(f"it was {listed.status} already when it was bundled")
    gaps = [f"{name.replace('_', ' ')}: {n:,}" for name, n in asdict(listed.gaps).items() if n]
    if gaps:
        report.history.append("; ".join(gaps))
    if whole.status == "untrusted" and report.status == "intact":
        report.status = "untrusted"
    return report


def _fail(report: Verified, why: str) -> None:
    if report.status != "untrusted":
        report.status = "corrupt"
    report.damage.append(why)
