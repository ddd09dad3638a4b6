import shutil
from dataclasses import replace

import h5py
import numpy as np
import pytest

import mpiapp
from mpiapp.api.cores import load_shard, peel
from mpiapp.api.job import Job
from mpiapp.cores.kernels import ORDERED
from mpiapp.cores.verify import prove_cores, prove_layers, prove_order
from tests.graphs import load, random_records

TAILS, HEADS = random_records(5, most=16)
WEIGHTS = np.arange(len(TAILS)) % 4 / 10


def change(source, target, name):
    shutil.copy(source, target)
    with h5py.File(target, "r+") as file:
        if name in file.attrs:
            file.attrs[name] += 1
        elif name in file["input"].attrs:
            file["input"].attrs[name] = False
        else:
            row = int(np.argmax(file[name][:]))
            file[name][row] = False if file[name].dtype == bool else file[name][row] - 1


@pytest.mark.parametrize(
    ("command", "options", "names"),
    [
        ("kcore", {}, "vertices/core vertices/degree vertices/id shells/edges max_core duplicates_merged"),
        ("kcore", {"onion": True, "order": True}, "vertices/layer vertices/order onion order"),
        ("kcore", {"weighted": True, "direction": "in"}, "vertices/core top/id"),
        ("screen", {"factor": 0.5}, "vertices/flagged vertices/anomaly_score limit_degree"),
        ("densest", {}, "vertices/member density"),
    ],
)
def test_a_result_passes_and_any_changed_value_fails(world, shared_tmp, command, options, names):
    graph, right, wrong = load(world, TAILS, HEADS, WEIGHTS), shared_tmp / "r.h5", shared_tmp / "w.h5"
    getattr(mpiapp, command)(graph, output=right, **options)
    assert mpiapp.verify(right, graph)["verified"]
    for name in names.split():
        world.on_root(lambda name=name: change(right, wrong, name))
        with pytest.raises(mpiapp.VerificationError):
            mpiapp.verify(wrong, graph)


def test_the_fingerprint_ignores_order_and_listing_but_not_an_edge(world, shared_tmp):
    mpiapp.kcore(load(world, TAILS, HEADS), output=shared_tmp / "r.h5")
    assert mpiapp.verify(shared_tmp / "r.h5", load(world, np.append(HEADS, TAILS), np.append(TAILS, HEADS)))
    with pytest.raises(mpiapp.VerificationError, match="another graph"):
        mpiapp.verify(shared_tmp / "r.h5", load(world, np.append(TAILS, 99), np.append(HEADS, 1)))


def test_the_proofs_do_not_trust_the_peel(world):
    """On a triangle with a tail of two: cores 2 2 2 1 1, layers 3 3 3 2 1."""
    job = Job(load(world, [0, 1, 2, 2, 3], [1, 2, 0, 3, 4]), {})
    shard = load_shard(job, "verify")
    cores = peel(job, shard, ORDERED)

    def own(*values):
        return np.array(values)[shard.adjacency.positions]

    prove_cores(shard, cores)
    prove_layers(shard, cores.core, own(3, 3, 3, 2, 1))
    prove_order(shard, cores.core, own(4, 2, 3, 1, 0))
    for complaint, proof in {
        "too many": lambda: prove_cores(shard, replace(cores, core=own(1, 1, 1, 1, 1))),
        "too few": lambda: prove_cores(shard, replace(cores, core=own(2, 2, 2, 2, 1))),
        "too early a layer": lambda: prove_layers(shard, cores.core, own(2, 2, 2, 1, 1)),
        "too late a layer": lambda: prove_layers(shard, cores.core, own(3, 3, 4, 2, 1)),
        "comes too early": lambda: prove_order(shard, cores.core, own(4, 2, 3, 0, 1)),
    }.items():
        with pytest.raises(mpiapp.VerificationError, match=complaint):
            proof()


def test_a_proof_goes_on_only_from_its_own_checkpoint(world, shared_tmp):
    graph, checkpoint = load(world, TAILS, HEADS), shared_tmp / "proof.ckpt"
    plain, layered = mpiapp.kcore(graph), mpiapp.kcore(graph, onion=True)
    with pytest.raises(mpiapp.Stopped, match="the work is in"):
        mpiapp.verify(plain, graph, checkpoint=checkpoint, time_limit=0)
    with pytest.raises(mpiapp.InputError, match=r"other options \(result\)"):
        mpiapp.verify(layered, graph, checkpoint=checkpoint)
    assert mpiapp.verify(plain, graph, checkpoint=checkpoint)["verified"]


def test_a_result_is_proven_against_a_converted_graph_and_a_moved_table(world, shared_tmp):
    before, after = shared_tmp / "before", shared_tmp / "after"

    def write():
        before.mkdir()
        (before / "g.csv").write_text("when;payer;payee;amount\n1;a;é;2.5\n2;é;c;1\n3;c;a;4\n", "latin-1")
        (before / "v.csv").write_text("id,type\na,user\nz,shop\n")

    world.on_root(write)
    columns = {"from_column": "payer", "to_column": "payee", "weight_column": "amount"}
    graph = mpiapp.read(before / "g.csv", vertices=before / "v.csv", encoding="latin-1", **columns)
    mpiapp.kcore(graph, weighted=True, output=before / "r.h5")
    for name in ("g.parquet", "g.tsv"):
        mpiapp.convert(graph, before / name)
    world.on_root(lambda: before.rename(after))
    for name in ("g.csv", "g.parquet", "g.tsv"):
        assert mpiapp.verify(after / "r.h5", after / name)["verified"]
