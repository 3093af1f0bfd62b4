"""The core with the JIT off, and with nowhere to keep a cache."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from mcdiarmid.tree.jit.compilation import fingerprint

TESTS = Path(__file__).parent
SCRIPT = """
from streams import SETTINGS, awkward, learned
X, y = awkward(900)
for settings in SETTINGS.values():
    model = learned(X, y, **settings | {"leaves": "majority"})
    print(model.n_nodes, *model.certificates(), *model.pending(), model.predict(X).tolist())
print(*learned(X, y).probabilities(X[::30]).ravel())
"""
INTERFACES = """
import dask.dataframe, gc, numba, numpy as np, pandas as pd
from mcdiarmid.tree import DTFSClassifier, McDiarmidTreeClassifier, dask as cluster, river
numbers = np.random.default_rng(0).normal(size=(5000, 3))
y = numbers[:, 0] > 0
frame = pd.DataFrame({"number": numbers[:, 0], "text": np.where(y, "yes", "no"), "whole": range(5000)})
def loaded():
    kernels = [item for item in gc.get_objects() if type(item) is numba.core.registry.CPUDispatcher]
    return {(kernel.__name__, str(types)) for kernel in kernels for types in kernel.overloads}
from mcdiarmid.cli.precompile import compile_all
compile_all()
before = loaded()
for kind in McDiarmidTreeClassifier, DTFSClassifier:
    for X in frame, numbers > 0, *(abs(numbers).astype(name) for name in ("f4", "i8", "u1")):
        kind().fit(X, y).partial_fit(X, y).predict_proba(X)
        kind(rule="sharp", categorical="all").prequential(X[:100], y[:100])
    getattr(river, kind.__name__)().learn_one({"text": "yes"}, True)
McDiarmidTreeClassifier().partial_fit(numbers, np.arange(5000) // 50 % 2).predict(numbers)
data = dask.dataframe.from_pandas(frame.assign(y=y), 2)
cluster.fit(McDiarmidTreeClassifier(), data, "y", warm_up=100)
assert before and loaded() == before, loaded() - before
"""


def run(*arguments, **environment):
    command, environment = [sys.executable, *arguments], os.environ | environment
    result = subprocess.run(command, env=environment, cwd=TESTS, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result


def test_plain_python_learns_the_same_trees():
    *plain, plain_bayes = run("-c", SCRIPT, NUMBA_DISABLE_JIT="1").stdout.splitlines()
    *compiled, compiled_bayes = run("-c", SCRIPT).stdout.splitlines()
    assert plain == compiled
    pairs = zip(plain_bayes.split(), compiled_bayes.split(), strict=True)
    assert max(abs(float(a) - float(b)) for a, b in pairs) < 1e-3


def test_compiling_ahead_covers_every_interface():
    run("-c", INTERFACES)


def test_the_fingerprint_follows_the_kernels_into_subfolders(tmp_path):
    file, found = tmp_path / "core" / "deeper" / "kernels.py", set()
    file.parent.mkdir(parents=True)
    for text in "x = 1", "x = 2":
        file.write_text(text)
        found.add(fingerprint.__wrapped__(tmp_path))
    assert len(found) == 2


@pytest.mark.parametrize("refused", ["tempfile.TemporaryFile", "os.replace"], ids=["no folder", "full disk"])
def test_a_cache_that_cannot_be_written_does_not_stop_a_kernel(refused, tmp_path):
    script = f"""
import os, tempfile, numpy as np
def refuse(*args, **kwargs):
    raise OSError("the disk refuses")
{refused} = refuse
from mcdiarmid.tree.core.counting import choose_first
from mcdiarmid.bounds.generated import paper_gini
from mcdiarmid.tree.jit.addresses import bound_address, call_bound
chosen = np.empty(3, bool)
choose_first(np.zeros(3, int), np.array([2]), chosen)
print(chosen.sum(), round(call_bound(bound_address(paper_gini, True), 10_000, 0.05, 2), 4))
"""
    result = run("-c", script, NUMBA_CACHE_DIR=str(tmp_path))
    assert (result.stdout, result.stderr.count("compiling")) == ("2 0.0979\n", 1)
    assert not list(tmp_path.rglob("*.nbi"))


@pytest.mark.parametrize("bins", [5, 24])
def test_the_number_of_bins_need_not_be_the_vector_width(bins):
    script = f"""
from mcdiarmid.tree.core import layout
layout.BINS = {bins}
import numpy as np
from streams import learned
x = np.random.default_rng(0).random((700, 1))
model = learned(x, x[:, 0] > 0.8)
first = model.certificates()[0]
print(first.spending.slots, first.gain > 0.15, (model.predict(x) == (x[:, 0] > 0.8)).mean() > 0.95)
"""
    slots, *good = run("-c", script, NUMBA_DISABLE_JIT="1").stdout.split()
    assert (int(slots), good) == (bins + 1, ["True", "True"])
