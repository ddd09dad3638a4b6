"""The command, with a fault at a chosen point: `python faulty.py PLAN ARGUMENTS...`.

PLAN is JSON. `at` is "module:function" or "import module"; the fault comes just before its `call`-th call,
on `rank` or, if that is null, on all. `do` is the name of a signal, which the process sends itself, or a
key of ACTIONS.
"""

import functools
import importlib
import itertools
import json
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

from mpiapp.bsp.environment import launched
from mpiapp.cli import main, signals


def announce():
    Path(f"reached-{launched()[1]}").touch()


def await_signal():
    announce()
    while not signals.stop_reason():
        time.sleep(0.01)


def fail():
    raise ZeroDivisionError("planted")


def fill_disk():
    resource.setrlimit(resource.RLIMIT_FSIZE, (3000, resource.RLIM_INFINITY))


def cut_link():
    """On a host of four_hosts.sh."""
    subprocess.run(["ip", "link", "set", "cable", "down"], check=True)


ACTIONS = {action.__name__: action for action in (announce, await_signal, fail, fill_disk, cut_link)}


def plant(at, do, call=1, rank=None):
    calls = itertools.count(1)

    def passing():
        if next(calls) == call and rank in (None, launched()[1]):
            ACTIONS[do]() if do in ACTIONS else os.kill(os.getpid(), signal.Signals[do])

    if at.startswith("import "):
        sys.addaudithook(lambda event, details: event == "import" and details[0] == at[7:] and passing())
        return
    module, path = at.split(":")
    *owners, name = path.split(".")
    owner = functools.reduce(getattr, owners, importlib.import_module(module))
    original = getattr(owner, name)

    def patched(*arguments, **options):
        passing()
        return original(*arguments, **options)

    setattr(owner, name, patched)


if __name__ == "__main__":
    plant(**json.loads(sys.argv.pop(1)))
    main()
