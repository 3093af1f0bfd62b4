"""The core with bounds checks on, with the JIT off, and with nowhere to keep a cache."""

import os
import subprocess
import sys
from pathlib import Path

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
import dask.dataframe, numba.core.event, numpy as np, pandas as pd
from mcdiarmid.tree import DTFSClassifier, McDiarmidTreeClassifier, dask as cluster, river
numbers = np.random.default_rng(0).normal(size=(5000, 3))
y = numbers[:, 0] > 0
frame = pd.DataFrame({"number": numbers[:, 0], "text": np.where(y, "yes", "no"), "whole": range(5000)})
with numba.core.event.install_recorder("numba:compile") as compiled:
    for kind in McDiarmidTreeClassifier, DTFSClassifier:
        for X in frame, numbers > 0, *(abs(numbers).astype(name) for name in ("f4", "i8", "u1")):
            kind().fit(X, y).partial_fit(X, y).predict_proba(X)
            kind(rule="sharp", categorical="all").prequential(X[:100], y[:100])
        getattr(river, kind.__name__)().learn_one({"text": "yes"}, True)
    McDiarmidTreeClassifier(n_jobs=2).fit(np.tile(numbers[:200], 700), y[:200])
    data = dask.dataframe.from_pandas(frame.assign(y=y), 2)
    cluster.fit(McDiarmidTreeClassifier(), data, "y", warm_up=100)
assert not compiled.buffer, compiled.buffer[0][1].data
"""


def run(*arguments, **environment):
    command, environment = [sys.executable, *arguments], os.environ | environment
    result = subprocess.run(command, env=environment, cwd=TESTS, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-3000:] + result.stderr[-3000:]
    return result


def test_the_cores_tests_pass_with_bounds_checks(tmp_path):
    files = ["test_core_batches.py", "test_core_streams.py", *map(str, TESTS.glob("test_verified_*ref*.py"))]
    # A cache of its own: numba's does not tell checked kernels from unchecked ones.
    cache = {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(tmp_path)}
    assert (
        "passed"
        in run("-m", "pytest", "-qx", "-p", "no:cacheprovider", *files, "-k", "not 2_to", **cache).stdout
    )


def test_plain_python_learns_the_same_trees():
    *plain, plain_bayes = run("-c", SCRIPT, NUMBA_DISABLE_JIT="1").stdout.splitlines()
    *compiled, compiled_bayes = run("-c", SCRIPT).stdout.splitlines()
    assert plain == compiled
    pairs = zip(plain_bayes.split(), compiled_bayes.split(), strict=True)
    assert max(abs(float(a) - float(b)) for a, b in pairs) < 1e-3


def test_compiling_ahead_covers_every_interface(tmp_path):
    first = "from mcdiarmid.tree.precompile import compile_all; compile_all()"
    assert run("-c", first, NUMBA_CACHE_DIR=str(tmp_path)).stderr.count("compiling") == 1
    assert run("-c", SCRIPT + INTERFACES, NUMBA_CACHE_DIR=str(tmp_path)).stderr == ""


def test_no_writable_cache_folder():
    script = """
import numba.core.caching, tempfile
def refuse(*args, **kwargs):
    raise PermissionError("read-only file system")
numba.core.caching.os.makedirs = tempfile.TemporaryFile = refuse
from streams import learned
print(learned([[0.0], [5.0]] * 200, [0, 1] * 200, learner="dtfs", rule="sharp", s=4).n_nodes)
"""
    result = run("-c", script)
    assert result.stdout == "3\n"
    assert result.stderr.count("compiling") == 1
