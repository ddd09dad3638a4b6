"""What a summary says of the input, and of a cut."""

import html

import mpiapp
from mpiapp.cli.summary import for_people, for_programs
from mpiapp.views.show import as_text
from tests.results.kinds import solve, write_inputs


def test_a_cut_lists_its_vertices_and_says_once_how_it_was_read(run, tmp_path):
    write_inputs(tmp_path)
    line = ["mincut", "g.csv", "--vertices", "v.csv", "-s", "s", "-t", "t", "--undirected", "-o", "r.h5"]
    facts, shown = run(*line, "--json").summary, mpiapp.show(tmp_path / "r.h5")
    reading = facts["run"]["reading"]
    assert facts["reading"] == shown["reading"] == reading and "undirected; one id space" in reading
    assert facts["tables"]["cut/vertices"] == [{"id": "v"}] and facts["rows_skipped"] == 0
    mpiapp.report(tmp_path / "r.h5", tmp_path / "r.html")
    summary, verdict = run(*line).stdout, run("verify", "r.h5", "g.csv").stdout
    assert "Cut vertices:\n  id\n  v\n" in summary
    for text in (summary, verdict, as_text(shown), html.unescape((tmp_path / "r.html").read_text())):
        assert text.count(reading) == 1 and "rows skipped" not in text and "rows filtered" not in text


def test_a_verdict_names_rows_left_out_and_what_was_not_proved(tmp_path):
    write_inputs(tmp_path)
    result = solve(tmp_path, "match")
    facts = mpiapp.verify(result, mpiapp.read(tmp_path / "g.csv")) | {"rows_filtered": 1200}
    lines = for_people("verify", facts, None).splitlines()
    assert lines[1] == "  rows filtered  1,200"
    assert lines[-1].startswith("not proved") and lines[-1].endswith(": /input/type_column")


def test_a_flow_is_printed_with_every_digit():
    result = mpiapp.mincut(mpiapp.from_arrays([1], [2], [1234567.1234567]), 1, 2)
    assert "1,234,567.1234567\n" in for_people("mincut", for_programs(result), "r.h5")


def test_a_summary_shows_the_answer_or_why_there_may_be_none():
    def summary(result):
        return for_people(result.kind, for_programs(result), "r.h5")

    graph = mpiapp.from_arrays([1, 3], [2, 4])
    assert "Matched pairs:\n  from  to\n  1     2\n  3     4\n" in summary(mpiapp.match(graph))
    assert "give --undirected" in summary(mpiapp.mincut(graph, 2, 1))
    assert "note" not in summary(mpiapp.mincut(graph, 1, 2))
    assert "note" not in summary(mpiapp.mincut(graph, 1, 4, undirected=True))
