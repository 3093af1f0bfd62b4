"""A real cluster of two worker processes on loopback: accuracy, a killed worker, and `fit --scheduler`."""

import json
import logging
import os
import signal

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster, WorkerPlugin, get_task_stream
from mcdiarmid.cli.main import main
from mcdiarmid.tree import McDiarmidTreeClassifier, load
from mcdiarmid.tree import dask as cluster
from test_dask_guarantee import cut, state


def frame(rows, seed):
    rng = np.random.default_rng(seed)
    x, word = rng.normal(size=(4, rows)), rng.integers(12, size=rows)
    score = x[0] + x[1] * x[2] + np.sin(word) + 0.3 * rng.normal(size=rows)
    words = np.char.add("w", word.astype(str))
    return pd.DataFrame(
        dict(zip("abcd", x, strict=True)) | {"word": words, "label": np.digitize(score, [-1, 1])}
    )


TRAINING, TEST = frame(300_000, 0), frame(50_000, 1)
OPTIONS = {"warm_up": 2000, "growth": 0.2}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("by_class")
    for index, part in enumerate(cut(TRAINING.sort_values("label"), 10)):
        part.to_parquet(path / f"{index}.parquet")
    return path


@pytest.fixture(scope="module")
def reference(folder):
    """The model from no cluster at all. Making it first also compiles the kernels once for all workers."""
    with dask.config.set(scheduler="synchronous"):
        return cluster.fit(McDiarmidTreeClassifier(), folder, "label", **OPTIONS)


@pytest.fixture(scope="module")
def client(reference):
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.CRITICAL}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as local,
        Client(local, set_as_default=False) as connection,
    ):
        yield connection


def test_accuracy_is_within_a_point_of_one_machines(client, folder, reference):
    models = [cluster.fit(McDiarmidTreeClassifier(), folder, "label", client, i, **OPTIONS) for i in range(4)]
    training, test = ((table.drop(columns="label"), table["label"]) for table in (TRAINING, TEST))
    # One shuffle alone moves a tree's accuracy by about half a point, so both sides are means.
    alone = [McDiarmidTreeClassifier(random_state=seed).fit(*training).score(*test) for seed in range(4)]
    assert models[0].n_nodes_ > 100
    assert np.mean([model.score(*test) for model in models]) == pytest.approx(np.mean(alone), abs=0.01)
    assert state(models[0].learner_) == state(reference.learner_)


def test_a_data_frame_goes_to_the_current_client(client):
    data, model = dd.from_pandas(TRAINING[:20_000], 3), McDiarmidTreeClassifier()
    with dask.config.set(scheduler="synchronous"):
        expected = state(cluster.fit(model, data, "label", **OPTIONS).learner_)
    with client.as_current(), get_task_stream(client) as stream:
        assert state(cluster.fit(model, data, "label", **OPTIONS).learner_) == expected
    assert any(str(task["key"]).startswith("count_shards") for task in stream.data)


def test_the_command_uses_an_existing_cluster(client, folder, tmp_path, capsys):
    saved, rows = tmp_path / "model.mcd", tmp_path / "rows.csv"
    command = ["fit", str(folder), "--target", "label", "--scheduler", client.scheduler.address]
    options = ["--ignore", "d", "--classes", "0,1,2,7", "--leaves", "majority", "--model", str(saved)]
    assert main([*command, *options, "--json"]) == 0
    result, model = json.loads(capsys.readouterr().out), load(saved)
    assert (result["rows"], result["nodes"]) == (len(TRAINING), model.n_nodes_)
    assert (result["numeric"], result["categorical"]) == (["a", "b", "c"], ["word"])
    assert model.classes_.tolist() == [0, 1, 2, 7]
    assert result["steps"] > 10
    assert 0.6 < result["accuracy"] < model.score(TEST, TEST["label"])
    TEST[:50].to_csv(rows, index=False)
    assert main(["predict", str(saved), str(rows)]) == 0
    assert capsys.readouterr().out.split()[-50:] == model.predict(TEST[:50]).astype(str).tolist()
    assert main([command[0], str(folder / "3.parquet"), *command[2:]]) == 0
    assert "MB moved" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--in-order"], "--in-order cannot be used with --scheduler"),
        (["--missing", "x"], "--missing cannot be used"),
        (["--learner", "dtfs"], "DTFS cannot train on a cluster"),
        (["--classes", "yes,no"], "--classes does not suit the target"),
        (["--ignore", "e"], "no column is named 'e'"),
    ],
)
def test_the_command_refuses_in_one_line(client, folder, capsys, options, complaint):
    command = ["fit", str(folder), "--target", "label", "--scheduler", client.scheduler.address]
    assert main([*command, *options]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert complaint in line


def test_a_worker_killed_in_mid_step_changes_nothing(client, folder, reference, tmp_path):
    class Fuse(WorkerPlugin):
        """Kills the first worker to finish counting, before the driver has had it."""

        def transition(self, key, start, finish, **_):
            if str(key).startswith("count_shards") and (start, finish) == ("executing", "memory"):
                try:
                    (tmp_path / "killed").touch(exist_ok=False)
                except FileExistsError:
                    return
                os.kill(os.getpid(), signal.SIGKILL)

    def report(step):
        steps.append(step)
        if len(steps) == 15:
            client.register_plugin(Fuse())

    steps, before = [], set(client.run(os.getpid).values())
    model = cluster.fit(McDiarmidTreeClassifier(), folder, "label", client, report=report, **OPTIONS)
    client.wait_for_workers(2)  # the dead one is replaced
    assert len(before - set(client.run(os.getpid).values())) == 1
    assert len(steps) > 20
    assert state(model.learner_) == state(reference.learner_)
