"""Choosing the parts of the benchmark, and putting their tables in the docs."""

import re
import tempfile
from pathlib import Path

import click

from scripts.bench import (
    changes,
    cliffs,
    cores,
    cuts,
    delay,
    detection,
    filtering,
    findings,
    groups,
    loading,
    memory,
    methods,
    notebook,
    questions,
    scaling,
    thresholds,
)
from scripts.bench.harness import ROOT, Bench, Table

PARTS = {
    part.__name__.replace("_", "-"): part
    for part in (
        *(cores.cores, cores.real_cores),
        *(groups.trusses, groups.components),
        *(cuts.cuts, methods.cut_nested, methods.cut_shards, thresholds.thresholds),
        *(changes.changes, changes.detours),
        *(questions.pairs, questions.cuttree, questions.globalcut),
        *(loading.text, loading.wide_ids, filtering.filters, loading.startup, memory.memory),
        *(findings.commands, findings.matchings, cliffs.cliffs),
        *(detection.detection, detection.real_detection, detection.detection_speed),
        *(notebook.small_calls, notebook.backend, notebook.local_ranks),
        *(scaling.path, scaling.ranks, scaling.checkpoints, scaling.billion, delay.delay),
    )
}


def _markdown(table: Table) -> str:
    rows = [table[0], ["---"] * len(table[0]), *table[1:]]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _put_in_page(marker: str, text: str) -> None:
    """Replace the table that follows the comment `<!-- marker -->`."""
    pattern = re.compile(rf"(<!-- {marker} -->\n\n)(?:\|.*\n)+")
    pages = [page for page in ROOT.glob("docs/*.md") if pattern.search(page.read_text())]
    if len(pages) != 1:
        raise SystemExit(f"{len(pages)} pages in docs/ have a table marked {marker}, and one should")
    pages[0].write_text(pattern.sub(lambda match: match[1] + text, pages[0].read_text()))


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--size", default=1.0, show_default=True, help="Makes every graph this many times as large.")
@click.option("--seed", default=5, show_default=True)
@click.option("--repeats", default=5, show_default=True, help="The best of so many runs counts.")
@click.option("--folder", type=Path, help="Keep generated graphs here, for the next run.")
@click.option("--write", is_flag=True, help="Put the tables in the pages of docs/.")
def main(
    parts: tuple[str, ...], size: float, seed: int, repeats: int, folder: Path | None, write: bool
) -> None:
    """Run the PARTS named, or all but `billion` (18 GB of memory, 10 GB of disk) and `delay` (root)."""
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench((folder or Path(scratch)).resolve(), size, seed, repeats)
        bench.folder.mkdir(parents=True, exist_ok=True)
        for name in parts or [name for name in PARTS if name not in ("billion", "delay")]:
            for number, table in enumerate(PARTS[name](bench), 1):
                print(f"{name} {number}\n\n{_markdown(table)}", flush=True)
                if write:
                    _put_in_page(f"{name} {number}", _markdown(table))
