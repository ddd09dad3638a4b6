"""Lost ranks, full disks and hostile installations, through the command."""

import fcntl
import os
import re
import shutil
import subprocess
import sys

import pytest

from mpiapp.disk.files import check_output, replacing
from mpiapp.jit.cache import cache_folder
from tests.cluster.support import (
    LOADING,
    ROOT,
    SOLVING,
    STARTING,
    STORING,
    assert_right_cores,
    assert_stopped,
    can_run,
    contents,
    require,
    run_with,
)
from tests.conftest import command_line

KCORE = ("kcore", "graph.txt", "-o", "r.h5")
OFTEN = ("--checkpoint-every", 0)


@pytest.fixture
def earlier(folder):
    """The folder's contents, with a result and a checkpoint of earlier runs."""
    shutil.copy(ROOT / "tests/released/checkpoint-v1.ckpt", folder / "r.h5.ckpt")
    (folder / "r.h5").write_text("earlier")
    return contents(folder)


def visible(folder):
    return {name: data for name, data in contents(folder).items() if not name.startswith(".")}


def test_killed_ranks_spoil_nothing_and_their_files_do_not_pile_up(folder, earlier, run):
    deaths = [
        (STARTING | {"rank": 1}, ()),
        (SOLVING | {"rank": 1, "call": 3}, ()),
        (STORING | {"rank": 1}, OFTEN),  # while checkpointing
        ({"at": "os:fsync", "rank": 0}, OFTEN),
        (STORING | {"rank": 1}, ()),  # while writing the result
        (STORING | {"rank": 0}, ()),
    ]
    for point, options in deaths:
        assert run_with(folder, point | {"do": "SIGKILL"}, *KCORE, *options).returncode not in (0, 75)
        assert visible(folder) == earlier, point
        assert len(list(folder.glob(".*"))) <= 3  # a half-written file, and two locks
    assert list(folder.glob(".*.part"))
    assert run(*KCORE, "--json").summary["run"]["resumed"]
    assert_right_cores(folder / "r.h5")
    assert set(contents(folder)) == {"graph.txt", "r.h5"}


def test_the_temporary_file_of_a_live_run_is_left_alone(tmp_path):
    with replacing(tmp_path / "r[1].h5") as temporary:
        temporary.write_text("whole")
        check_output(tmp_path / "r[1].h5")
    assert contents(tmp_path) == {"r[1].h5": b"whole"}


def test_the_file_that_is_written_is_not_the_one_that_is_locked(tmp_path):
    """On SMB, the write would fail."""
    with replacing(tmp_path / "r.h5") as temporary, open(temporary, "wb") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        file.write(b"whole")
    assert contents(tmp_path) == {"r.h5": b"whole"}


def test_a_periodic_checkpoint_outlives_a_killed_rank(folder, run):
    assert run_with(folder, SOLVING | {"do": "SIGKILL", "rank": 1}, *KCORE, *OFTEN).returncode not in (0, 75)
    assert run(*KCORE, "--json").summary["run"]["resumed"]
    assert_right_cores(folder / "r.h5")


@pytest.mark.parametrize("point", [STARTING, LOADING], ids=["before MPI", "after"])
def test_an_internal_error_on_one_rank_ends_them_all(folder, earlier, point):
    job = run_with(folder, point | {"do": "fail", "rank": 1}, *KCORE)
    assert job.returncode == 70
    assert "internal error" in job.stderr
    assert visible(folder) == earlier


def test_checkpoints_that_do_not_fit_cost_neither_the_run_nor_the_earlier_one(folder, earlier):
    job = run_with(folder, SOLVING | {"do": "fill_disk", "call": 1}, *KCORE, *OFTEN)
    assert job.returncode == 2
    assert re.search(r"no checkpoint was written \(cannot write .*r\.h5\.ckpt", job.stderr)
    assert job.stderr.splitlines()[-1] == "mpiapp: error: cannot write r.h5: File too large"
    assert contents(folder) == earlier


def in_mount_namespace(folder, script, *line, **environment):
    """Run the script, which ends by running `line`, with mounts that only it sees."""
    unshare = ["unshare", "--mount"] + ["--map-root-user"] * bool(os.geteuid())
    require(can_run(*unshare, "true"), "mount namespaces")
    return subprocess.run(
        [*unshare, "sh", "-ec", script, "sh", *line],
        cwd=folder,
        env=os.environ | environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=240,
    )


@pytest.mark.parametrize("command", ["kcore", "convert"])
def test_a_full_disk_is_one_message(folder, command):
    script = """mkdir disk; mount -t tmpfs -o size=8k none disk; echo earlier >disk/r.h5
        "$@" || echo "status $?"; ls -A disk; cat disk/r.h5"""
    job = in_mount_namespace(folder, script, *command_line(command, "graph.txt", "-qo", "disk/r.h5", ranks=2))
    assert job.stdout.splitlines() == ["status 2", "r.h5", "earlier"]
    assert job.stderr == "mpiapp: error: cannot write disk/r.h5: No space left on device\n"


def test_a_log_that_cannot_be_written_does_not_end_the_run(folder, earlier):
    require(os.path.exists("/dev/full"), "/dev/full")
    with open("/dev/full", "w") as full:
        job = subprocess.run(command_line(*KCORE), cwd=folder, stdout=full, stderr=full, timeout=240)
    assert job.returncode == 2  # for the summary that was lost
    assert_right_cores(folder / "r.h5")


def test_a_read_only_install_and_home_simply_work(folder):
    # All kernels but one are there already, which spares most of the compiling.
    cache = folder / "tmp" / "mpiapp-0"
    shutil.copytree(cache_folder(), cache, ignore=shutil.ignore_patterns("*.absorb-*", "*-*.*"))
    cache.chmod(0o700)
    script = """mkdir home; unset MPIAPP_CACHE XDG_CACHE_HOME
        for place in "$HOME" "$INSTALL" "$PREFIX"; do mount --bind -o ro "$place" "$place"; done
        exec "$@" """
    places = {
        "HOME": folder / "home",
        "TMPDIR": folder / "tmp",
        "INSTALL": ROOT / "mpiapp",
        "PREFIX": sys.prefix,
    }
    job = in_mount_namespace(folder, script, *command_line(*KCORE, ranks=2), **places)
    assert job.returncode == 0, job.stderr
    assert_right_cores(folder / "r.h5")
    assert list(cache.glob("*.absorb-*"))


def test_a_time_limit_that_ends_before_the_solve_adds_to_the_checkpoint(folder, earlier, run):
    assert_stopped(run(*KCORE, "--time-limit", 0, ranks=2, status=75), "the work is in r.h5.ckpt")
    assert {name for name, data in contents(folder).items() if data != earlier.get(name)} == {"r.h5.ckpt"}
