"""Running and timing. Every contender gets a fresh process, one at a time, and its best time counts."""

import json
import math
import os
import pickle
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[2]
_MPIEXEC = Path(sys.executable).with_name("mpiexec")

#: Rows of text, the first being the header.
Table = list[list[str]]


def launcher(ranks: int) -> list[str]:
    return [str(_MPIEXEC) if _MPIEXEC.exists() else "mpiexec", "-n", str(ranks)] if ranks else []


@dataclass
class Bench:
    folder: Path
    size: float
    seed: int
    repeats: int

    def scale(self, scale: int) -> int:
        """An R-MAT scale, moved by the size factor."""
        return scale + round(math.log2(self.size))

    def count(self, count: int, dimensions: int = 1) -> int:
        return max(4, round(count * self.size ** (1 / dimensions)))

    def launch(self, line: list[Any], timeout: float | None = None) -> tuple[float, str]:
        """The wall-clock seconds and the output of a whole process."""
        environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
        started = time.perf_counter()
        job = subprocess.run(
            list(map(str, line)),
            cwd=self.folder,
            env=environment | {"PYTHONPATH": str(ROOT)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
        if job.returncode:
            raise SystemExit(f"{' '.join(map(str, line))} ended with {job.returncode}:\n{job.stderr}")
        return time.perf_counter() - started, job.stdout

    def once(self, *arguments: Any, ranks: int = 2) -> dict[str, Any]:
        """One run of the command: its JSON summary, with `wall` beside the other seconds."""
        if arguments[0] != "verify" and "-o" not in arguments:
            (self.folder / "r.h5").unlink(missing_ok=True)
            arguments += ("-o", "r.h5")
        wall, printed = self.launch([*launcher(ranks), sys.executable, "-m", "mpiapp", *arguments, "--json"])
        summary = json.loads(printed)
        return summary | {"seconds": summary["run"]["seconds"] | {"wall": wall}}

    def best(self, *arguments: Any, ranks: int = 2) -> dict[str, Any]:
        """As `once`, with the least of each time. There is one extra run, in case of compiling."""
        runs = [self.once(*arguments, ranks=ranks) for _ in range(self.repeats + 1)]
        return runs[-1] | {"seconds": {k: min(run["seconds"][k] for run in runs) for k in runs[0]["seconds"]}}

    def call(
        self,
        function: Callable,
        *arguments: Any,
        ranks: int = 0,
        timeout: float | None = None,
        prefix: Iterable[Any] = (),
    ) -> Any:
        """The JSON value of a module-level function, called in a fresh process or on some ranks."""
        (self.folder / "call.pickle").write_bytes(pickle.dumps((function, arguments)))
        line = [*prefix, *launcher(ranks), sys.executable, "-m", "scripts.bench.worker", "call.pickle"]
        return json.loads(self.launch(line, timeout)[1].splitlines()[-1])

    def graph(self, extension: str, family: str, **parameters: Any) -> str:
        """The name of a generated graph file, made unless the folder has it."""
        name = "-".join(map(str, [family, *parameters.values(), self.seed])) + extension
        if not (self.folder / name).exists():
            flags = [
                f"--{k.replace('_', '-')}" + ("" if v is True else f"={v}") for k, v in parameters.items()
            ]
            self.once("generate", family, *flags, "--seed", self.seed, "-o", name)
        return name


def timed(work: Callable[[], Any], repeats: int) -> tuple[float, Any]:
    """The least seconds that `work` takes, and its value."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        value = work()
        times.append(time.perf_counter() - started)
    return min(times), value


def require_equal(what: str, *answers: Any) -> None:
    if any(answer != answers[0] for answer in answers):
        raise SystemExit(f"the answers for {what} differ: {answers}")


def seconds(value: float) -> str:
    return f"{value:.3f}" if value < 0.1 else f"{value:.2f}" if value < 10 else f"{value:.0f}"


def times(ratio: float) -> str:
    return f"{ratio:.2f}x" if ratio < 2.5 else f"{ratio:.1f}x"


def geometric_mean(ratios: Iterable[float]) -> float:
    logarithms = [math.log(ratio) for ratio in ratios]
    return math.exp(sum(logarithms) / len(logarithms))
