"""More processes, a cluster, and Parquet: the same answers by other routes."""

import os
import pty
import subprocess
from pathlib import Path

import duckdb
import pytest
from distributed import Client, LocalCluster

from curt.auditor.tables import TABLES
from tests.helpers import DATA, SAMPLES, bash, policy_file, session_of

HISTORY = [DATA / "claude", DATA / "codex"]
RULES = ["--rules", SAMPLES / "strict.pr", "--rules", "guardrails", "--against", "recommended"]


def test_the_number_of_jobs_changes_nothing(cli, home):
    def outcome(jobs):
        own = ("--jobs", jobs, "--store", home / f"store{jobs}")
        imported = cli.json("import", *HISTORY, *own)
        replays = [cli.json("replay", *where, *RULES, "--all", *own) for where in ([], HISTORY)]
        return (
            imported,
            replays,
            [(each["session"], each["head"]) for each in cli.json("verify", *own[2:])],
        )

    for jobs in (1, 3):
        (home / f"store{jobs}").mkdir()
        (home / f"store{jobs}" / "redaction.key").write_bytes(bytes(32))
    alone = outcome(1)
    assert alone == outcome(3) and alone[1][0]["summary"]["deny"]


def test_an_error_in_a_worker_keeps_its_message(cli):
    code = "import curt\nnet = curt.Net('n', [], {}, [], tool_mapper=lambda call: 1 / 0)"
    arguments = ("replay", SAMPLES, "--rules", policy_file(code, "net.py"), "--jobs")
    assert "ZeroDivisionError" in cli.error(*arguments, 2) == cli.error(*arguments, 1)


@pytest.mark.parametrize(
    ("command", "stage"), [(["import"], b"Storing"), (["replay", *RULES], b"Replaying")]
)
def test_progress_shows_on_a_terminal(cli, command, stage):
    screen, terminal = pty.openpty()
    subprocess.run(
        [cli.program, *command, SAMPLES], stderr=terminal, stdout=subprocess.DEVNULL, check=True
    )
    os.close(terminal)
    assert stage in os.read(screen, 1 << 16)
    os.close(screen)


def test_replay_on_a_real_cluster(cli, scale):
    cli("import", *HISTORY)
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 2}
    with LocalCluster(n_workers=scale(1, 2), **local) as cluster, Client(cluster) as client:
        address = cluster.scheduler_address
        for where in ([], HISTORY):
            spread = cli.json("replay", *where, *RULES, "--all", "--scheduler", address)
            assert spread == cli.json("replay", *where, *RULES, "--all")
        done = client.run(lambda dask_worker: dask_worker.state.executed_count)
        assert sum(done.values()) == 2 * spread["summary"]["sessions"]
        cluster.scale(0)
        cluster.sync(cluster._correct_state)
        assert "no workers" in cli.error("replay", *RULES, "--scheduler", address)


def exported(table):
    return duckdb.connect().sql(
        f"from read_parquet('out/{table}/*/*.parquet', hive_partitioning = true)"
    )


def test_parquet_holds_every_table_by_day(cli):
    cli("import", *HISTORY)
    cli("export", "--to", "parquet", "-o", "out")
    for name, table in TABLES.items():
        [expected] = cli.json("sql", f"select count(*) n from {name}")
        assert (exported(name).shape[0], exported(name).columns) == (
            expected["n"],
            [*table.columns, "day"],
        )
    assert exported("calls").filter("ts::date != day").shape[0] == 0
    assert all(path.name.startswith("day=") for path in Path("out/commands").iterdir())


def test_an_export_replaces_an_earlier_one_and_nothing_else(cli):
    cli("export", SAMPLES, "--to", "parquet", "-o", "out")
    session_of(bash("ls"))
    cli("export", "--to", "parquet", "-o", "out")
    assert [exported(name).shape[0] for name in ("calls", "usage")] == [1, 0]
    assert "holds other files" in cli.error("export", "--to", "parquet", "-o", ".")
