"""A pytest plugin for a run of NetworkX's own tests: it records the calls that reach the backend."""

import json
import os
from collections import Counter
from pathlib import Path

reached, declined = Counter(), set()


def pytest_configure():
    from mpiapp.backend import CORES, CUTS, interface

    def counted(name, function):
        def call(*arguments, **keywords):
            reached[name] += 1
            return function(*arguments, **keywords)

        return call

    def can_run(*call, decide=interface.can_run):
        if (verdict := decide(*call)) is not True:
            declined.add(verdict)
        return verdict

    for name in (*CORES, *CUTS):
        setattr(interface, name, counted(name, getattr(interface, name)))
    interface.can_run = can_run


def pytest_unconfigure():
    Path(os.environ["MPIAPP_TEST_CALLS"]).write_text(json.dumps([reached, sorted(declined)]))
