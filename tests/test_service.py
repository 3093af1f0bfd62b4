"""A threaded service that learns, predicts and saves, is stopped by SIGTERM, and resumes."""

import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from mcdiarmid.tree import McDiarmidTreeClassifier, load
from streams import awkward, learned_members

ROWS, BATCH = 30_000, 100
SETTINGS = {"class_weight": "balanced", "max_memory_mb": 0.12}


def serve(folder, pause_at):
    """Learn the stream. From row `pause_at` on, it says so and comes slowly."""
    (X, y), checkpoint, stop = awkward(ROWS), folder / "checkpoint", threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stop.set())
    model = load(checkpoint) if checkpoint.exists() else McDiarmidTreeClassifier(**SETTINGS)
    if not checkpoint.exists():
        model.partial_fit(X[:BATCH], y[:BATCH])

    def learn():
        at = model.learner_.rows
        model.partial_fit(X[at : at + BATCH], y[at : at + BATCH])
        if at == pause_at:
            print("paused", flush=True)
        if at + BATCH == ROWS or stop.wait(1 if at >= pause_at else 0):
            stop.set()

    def predict():
        assert np.allclose(model.predict_proba(X[:20]).sum(axis=1), 1)

    def save():
        model.save(checkpoint, exact=True)
        model.save(folder / "shared")
        stop.wait(0.05)

    def repeat(call):
        try:
            while not stop.is_set():
                call()
        finally:
            stop.set()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(repeat, (learn, predict, predict, save)))
    save()


@pytest.mark.skipif(os.name != "posix", reason="SIGTERM cannot be handled")
@pytest.mark.filterwarnings("ignore::mcdiarmid.tree.state.retirement.MemoryLimitWarning")
def test_a_service_that_is_stopped_and_resumed_loses_no_row(tmp_path):
    X, y = awkward(ROWS)
    whole = McDiarmidTreeClassifier(**SETTINGS).partial_fit(X, y)
    assert whole.learner_.view().members["tree.limited"]
    for pause_at in 5000, 20_000:
        with subprocess.Popen(
            [sys.executable, __file__, tmp_path, str(pause_at)], stdout=subprocess.PIPE
        ) as service:
            assert service.stdout.readline() == b"paused\n"
            service.terminate()
            assert service.wait(120) == 0
        assert pause_at < load(tmp_path / "checkpoint").learner_.rows < ROWS
    subprocess.run([sys.executable, __file__, tmp_path, str(ROWS)], check=True, timeout=300)
    np.testing.assert_equal(
        learned_members(load(tmp_path / "checkpoint").learner_), learned_members(whole.learner_)
    )
    assert load(tmp_path / "shared").certificates() == whole.certificates()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["checkpoint", "shared"]


if __name__ == "__main__":
    serve(Path(sys.argv[1]), int(sys.argv[2]))
