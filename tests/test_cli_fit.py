"""`fit` and `predict`, from the command line to the saved model."""
# ruff: noqa: F811

import csv
import gzip
import io
import os
import signal
import subprocess
import sys
import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cli_tools import COMMAND, content, folder, frame, run  # noqa: F401
from mcdiarmid.cli.answers import cell
from mcdiarmid.tree.learner import Learner
from mcdiarmid.tree.settings import Settings

pytestmark = pytest.mark.filterwarnings("always")


def test_fit_reports_what_the_learner_scores(run):
    result = run("fit data.csv --target class --in-order --json")
    data, model = frame(4000), Learner(Settings())
    predicted = model.learn(data.drop(columns="class"), data["class"], predict=True)
    assert result["accuracy"] == np.mean(predicted == model.schema.encode_labels(data["class"])) > 0.8
    assert (result["rows"], result["nodes"]) == (4000, model.n_nodes)
    assert (result["numeric"], result["categorical"]) == (["x", "noise"], ["colour"])
    assert result["rows_per_second"] == pytest.approx(4000 / result["seconds"])


def test_options_reach_the_learner(run):
    columns = "--categorical noise --ignore x,colour"
    options = (
        "--learner dtfs --rule sharp --criterion gain --delta 0.2 --tolerance 0.1 --leaves majority --s 50"
    )
    run(f"fit data.csv --target class {options} --max-memory-mb 64 {columns} --model m")
    model = Learner.load("m")
    assert model.settings == Settings("dtfs", "sharp", "gain", 0.2, 0.1, "majority", s=50, max_memory_mb=64)
    assert (model.schema.names, list(model.schema.categorical)) == (["noise"], [True])
    run("fit data.csv --target class --learner dtfs --model m")
    assert Learner.load("m").settings.rule is None


def test_a_tree_that_has_not_split_says_what_it_needs(run):
    line = "fit data.csv --target class --rule paper --delta 1e-7 --tolerance 0.05"
    needs = run(f"{line} --json")["needs"]
    assert needs > 1000
    assert "has not split" in (text := run(line)) and f"{needs:,} more" in text


def test_every_format_gives_the_same_model(run, tmp_path):
    data = frame(4000)
    data.to_parquet("data.parquet", row_group_size=333)
    data.to_json("data.jsonl", orient="records", lines=True)
    data.to_csv("data.tsv.gz", sep="\t", index=False)
    header = "@relation r\n@attribute x real\n@attribute class {no,yes}\n@attribute colour {blue,green,red}\n"
    rows = data.to_csv(index=False, header=False)
    (tmp_path / "data.arff").write_text(f"{header}@attribute noise integer\n@data\n{rows}")
    run("fit data.csv --target class --model csv")
    for name in ("parquet", "jsonl", "tsv.gz", "arff"):
        run(f"fit data.{name} --target class --model other")
        assert content("other") == content("csv"), name
    run("fit data.csv --target class --model other --seed 1")
    assert Learner.load("other").certificates() != Learner.load("csv").certificates()


def test_a_sorted_file_scores_like_a_shuffled_one(run):
    frame(4000).sort_values("class").to_csv("sorted.csv", index=False)
    scores = [run(f"fit {name}.csv --target class --json")["accuracy"] for name in ("data", "sorted")]
    assert scores[1] == pytest.approx(scores[0], abs=0.05)


def test_classes_come_from_the_shuffle_or_are_asked_for(run):
    line = "fit data.csv --target class --criterion gain --tolerance 0.1 --json"
    assert run(line)["classes"] == ["no", "yes"]
    assert "--classes" in run(f"{line} --in-order", 2)
    assert run(f"{line} --in-order --classes yes,no,maybe")["classes"] == ["yes", "no", "maybe"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit data.csv --target clas", "no column is named 'clas' (--target); did you mean 'class'?"),
        ("fit data.csv", "--target"),
        ("fit data.csv --target x", "the target 'x' looks like a quantity"),
        ("fit data.csv --target noise", "the target 'noise' looks like a quantity"),
        ("fit absent.csv --target class", "absent.csv: No such file"),
        ("fit data.csv --target class --delta 2", "delta"),
        ("fit data.csv --target class --rule shrap", "'sharp'"),
        ("fit data.csv --target class --seed x", "--seed"),
        ("fit data.csv --target class --s 5", "--learner dtfs"),
        ("fit data.csv --target class --ignore class", "--ignore names the target"),
        ("fit data.csv --target class --ignore x,colour,noise", "columns besides the target"),
        ("fit data.csv --target class --classes yes", "column 'class': the label 'no' is not in --classes"),
        ("fit data.csv --target class --encoding klingon", "--encoding"),
        ("fit data.csv --target class --model data.csv", "would be overwritten"),
        ("fit data.csv --target class --model no/m", "cannot be written"),
        ("fit data.csv --target class --curve c.txt", "picture format"),
        ("predict data.csv data.csv", "data.csv"),
    ],
)
def test_a_mistake_gets_one_line(run, line, message):
    assert message in run(line, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,class\n", "no rows"),
        ('"x","class"\nNA,"a"\n2,NA\n', "row 2, column 'class': the label is missing"),
        ("x,x,class\n1,2,a\n", "2 columns are named 'x'"),
        ("x,class\n1,a\n2,\n", "row 2, column 'class': the label is missing"),
        ("x,class\n" + "".join(f"1,u{i}\n" for i in range(100)), "'class' looks like an ID"),
        (
            "x,class\n" + "1,a\n" * 10_000 + "".join(f"1,u{i}\n" for i in range(5000)),
            "row 14,096, column 'class'",
        ),
    ],
    ids=range(6),
)
def test_a_bad_table_gets_one_line_and_no_model(run, tmp_path, text, message):
    (tmp_path / "bad.csv").write_text(text)
    assert message in run("fit bad.csv --target class --model m", 2)
    assert not os.path.exists("m")


def test_rows_are_left_out_only_on_request_and_counted(run, tmp_path):
    (tmp_path / "some.csv").write_text("x,class\n1,a\n2,\n3,?\n4,b\n")
    result = run("fit some.csv --target class --skip-unlabelled --json")
    assert (result["rows"], result["unlabelled_rows"]) == (2, 2)


def test_the_curve_is_drawn(run):
    run("fit data.csv --target class --curve curve.png")
    assert content("curve.png").startswith(b"\x89PNG")


def test_resume_continues_as_if_the_files_were_one(run):
    data = frame(4000)
    data[:1500].to_csv("first.csv", index=False)
    data[1500:].iloc[:, ::-1].to_parquet("second.parquet")
    run("fit first.csv --target class --in-order --model m")
    assert run("fit second.parquet --resume m --in-order --model m --json")["new_rows"] == 2500
    run("fit data.csv --target class --in-order --model whole")
    assert Learner.load("m").certificates() == Learner.load("whole").certificates() != []
    assert "--delta is 0.5" in run("fit data.csv --resume m --delta 0.5", 2)


def test_no_row_is_learned_twice(run):
    run("fit data.csv --target class --model m")
    with gzip.open("copy.gz", "wb") as file:
        file.write(content("data.csv"))
    assert run("fit copy.gz --resume m --json")["new_rows"] == 0
    grown = pd.concat([frame(4000), frame(500, seed=1)], ignore_index=True)
    grown.to_csv("grown.csv", index=False)
    assert run("fit grown.csv --resume m --json")["rows"] == 4500
    grown.drop(3000).to_csv("edited.csv", index=False)
    assert "learned twice" in run("fit edited.csv --resume m", 2)
    frame(100, seed=2).to_csv("other.csv", index=False)
    assert "checkpoint is from other data" in run("fit other.csv --checkpoint m", 2)


def test_a_table_is_known_in_parquet_after_csv(run):
    data = frame(1500).astype({"x": "float32"}).assign(flag=lambda d: d.noise > 50, word=" ?")
    data["class"] = (data["class"] == "yes") * 1.0
    data.to_csv("a.csv", index=False)
    data.to_parquet("a.parquet")
    for first, second in ("a.csv", "a.parquet"), ("a.parquet", "a.csv"):
        run(f"fit {first} --target class --model m")
        assert run(f"fit {second} --resume m --json")["new_rows"] == 0


@pytest.mark.parametrize("missing", ["7", "red"])
def test_a_table_is_known_under_another_missing(run, missing):
    run("fit data.csv --target class --model m")
    assert run(f"fit data.csv --resume m --model m --missing {missing} --json")["new_rows"] == 0
    assert f"without --missing '{missing}'" in run.err
    assert run("fit data.csv --resume m --json")["new_rows"] == 0


def test_a_table_and_each_of_its_files_are_known_after_a_cluster(run):
    from distributed import LocalCluster

    os.mkdir("parts")
    for seed in range(3):
        frame(600, seed).to_parquet(f"parts/{seed}.parquet")
    frame(600, 2).to_csv("last.csv", index=False)
    options = {"processes": False, "n_workers": 1, "dashboard_address": None}
    with LocalCluster(**options) as cluster:
        run(f"fit parts --target class --model m --scheduler {cluster.scheduler_address}")
    for name in "parts", "parts/1.parquet", "last.csv":
        assert run(f"fit {name} --resume m --json")["new_rows"] == 0
    frame(600, 3).to_parquet("parts/3.parquet")
    assert run("fit parts --resume m --json")["new_rows"] == 600


def test_a_pass_that_version_0_1_began_is_finished_in_its_order(run, tmp_path):
    rows = [(float(i), "ab"[i % 2]) for i in range(8)]
    (tmp_path / "a.csv").write_text("x,class\n" + "".join(f"{x},{y}\n" for x, y in rows))
    model = Learner(Settings())
    model.learn(pd.DataFrame({"x": [3.0, 2.0, 1.0]}), ["b", "a", "b"])
    table = {
        "opening": [8, 11438889679983282088],
        "base": [0, 0],
        "part": [3, 6917955696844836000],
        "seed": 0,
        "known": [0, 0],
    }
    model.notes["fit"] = {"target": "class", "tables": [table | {"scored": 3, "right": 0}]}
    model.save("m")
    assert run("fit a.csv --resume m --model m --json")["new_rows"] == 5
    assert run("fit a.csv --resume m --json")["new_rows"] == 0


def test_a_label_never_becomes_a_new_class_in_silence(run, tmp_path):
    run("fit data.csv --target class --model m")
    test = frame(500, seed=1)
    test.assign(**{"class": test["class"] + "."}).to_csv("test.csv", index=False)
    result = run("fit test.csv --resume m --json")
    assert sorted(result["classes"]) == ["no", "yes"] and result["accuracy"] > 0.8
    assert "'no.' is read as the model's 'no'" in run.err
    test.assign(**{"class": test["class"].str.upper()}).to_csv("test.csv", index=False)
    run("fit test.csv --resume m")
    assert "'YES' is a new class" in run.err
    (tmp_path / "both.csv").write_text("x,class\n1,no\n2,no.\n")
    run("fit both.csv --target class")
    assert "'no' and 'no.' count as two classes" in run.err


def test_probabilities_come_in_the_order_of_the_sorted_classes(run):
    orders = set()
    for seed in range(4):
        orders.add(tuple(run(f"fit data.csv --target class --model m --seed {seed} --json")["classes"]))
        assert run("predict m data.csv --proba").startswith("prediction,p(no),p(yes)\n")
    assert len(orders) == 2


def test_predict_reads_dates_in_the_order_that_fit_found(run, tmp_path):
    rows = "".join(f"{day}/{month}/2024,{month < 7}\n" for month in range(1, 13) for day in range(1, 29))
    (tmp_path / "a.csv").write_text(f"day,early\n{rows}")
    assert run("fit a.csv --target early --model m --json")["numeric"] == ["day"]
    (tmp_path / "b.csv").write_text("day\n01/12/2024\n12/01/2024\n")
    assert run("predict m b.csv").split()[1:] == ["False", "True"]


def test_files_shaped_like_well_known_ones_just_work(run):
    rng, rows = np.random.default_rng(0), 400
    tickets = [
        f"{rng.choice(['', '', '', 'PC ', 'A/5 ', 'STON/O2. '])}{rng.integers(10**6)}" for _ in range(rows)
    ]
    data = frame(rows).assign(
        id=[f"{rng.integers(10**4):04}-{''.join(rng.choice(list('ABCDEFGH'), 5))}" for _ in range(rows)],
        name=[f'Smith{i}, Mr. John ("Jack")' for i in range(rows)],
        ticket=["LINE", *tickets[1:]],
        cabin=rng.choice(["", "", "", "C85", "B57 B59"], rows),
        age=rng.choice(["", "22", "0.83", "35"], rows),
        charges=[" " if i % 97 == 5 else f"{rng.random() * 8000:.2f}" for i in range(rows)],
    )
    data.to_csv("a.csv", index=False)
    result = run("fit a.csv --target class --model m --json")
    assert (result["rows"], result["numeric"]) == (rows, ["x", "noise", "age", "charges"])
    assert len(run("predict m a.csv").split()) == rows + 1


def test_a_checkpoint_survives_sigkill(run):
    killed = """
import os, sys
from mcdiarmid.cli import main
from mcdiarmid.cli.training import outputs, shuffle
from mcdiarmid.tree.learner import Learner
outputs.FIRST_SAVE, shuffle._BATCH_BYTES, learn = 0, 30_000, Learner.learn
Learner.learn = lambda self, *a, **k: os.kill(os.getpid(), 9) if self.rows > 2000 else learn(self, *a, **k)
main.main()"""
    line = "fit data.csv --target class --seed 3 --json"
    child = subprocess.run(
        [sys.executable, "-c", killed, *line.split(), "--checkpoint", "c", "--predictions", "p"]
    )
    assert child.returncode == -signal.SIGKILL
    assert 0 < Learner.load("c").rows < 4000
    with open("p", "a") as file:
        file.write("77,no,no,0.5,0.5\n78,n")  # lines from after the checkpoint
    resumed, whole = (run(f"{line} --checkpoint {c} --predictions {p}") for c, p in ("cp", "dq"))
    assert (content("c"), content("p")) == (content("d"), content("q"))
    assert resumed["accuracy"] == whole["accuracy"]


def test_standard_input_keeps_its_order_and_loads_nothing_heavy(run):
    heavy = "{'pandas', 'sklearn', 'sympy', 'rich', 'matplotlib'} & set(sys.modules)"
    code = f"import sys; from mcdiarmid.cli.main import main; assert main() == 0; assert not {heavy}"
    line = ["fit", "-", "--target", "class", "--model", "piped"]
    subprocess.run([sys.executable, "-c", code, *line], input=gzip.compress(content("data.csv")), check=True)
    run("fit data.csv --target class --in-order --model m")
    assert content("piped") == content("m")


def test_a_closed_pipe_is_quiet(run):
    run("fit data.csv --target class --model m")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "predict", "m", "data.csv", "--proba"], **pipes) as child:
        child.stdout.close()
        assert child.stderr.read() == b""


def test_predict_matches_columns_by_name(run):
    run("fit data.csv --target class --model m")
    data, model = frame(300, seed=1), Learner.load("m")
    data.assign(id="z").iloc[:, ::-1].to_csv("new.csv", sep=";", decimal=",", index=False)
    out = pd.read_csv(io.StringIO(run("predict m new.csv --proba")))
    assert list(out) == ["prediction", "p(no)", "p(yes)"]
    assert list(out["prediction"]) == [model.schema.classes[code] for code in model.predict(data)]
    assert np.allclose(
        out.iloc[:, 1:], model.probabilities(data)[:, np.argsort(model.schema.classes)], rtol=1e-12, atol=0
    )
    data.drop(columns="colour").to_csv("new.csv", index=False)
    assert "no column is named 'colour'" in run("predict m new.csv", 2)


def test_predict_takes_kinds_and_missing_values_from_the_model(run, tmp_path):
    (tmp_path / "a.csv").write_text("zip,x,class\n" + "01,nil,007\nA1,2,1.50\n" * 200)
    run("fit a.csv --target class --categorical zip --missing nil --model m")
    (tmp_path / "b.csv").write_text("zip,x\n01,nil\n\n,\n01,\n")
    lines = run("predict m b.csv").split()
    assert (len(lines), lines[1], lines[3]) == (4, "007", "007")
    (tmp_path / "b.csv").write_text("zip,x\n")
    assert run("predict m b.csv") == "prediction\n"


@pytest.mark.parametrize(
    "values", [[True, False], [7, -1], [0.5, 2.0], [" a", "?"], ["True", "Zürich"], [b"a", b"b"]], ids=str
)
def test_a_model_from_python_predicts_and_resumes(run, values):
    data = pd.DataFrame({"c": values * 200, "y": [10**12, -1] * 200})
    model = Learner(Settings(categorical=["c"]))
    model.learn(data[["c"]], data["y"])
    model.save("m")
    data.to_parquet("new.parquet")
    data.map(lambda v: v.decode() if isinstance(v, bytes) else v).to_csv("new.csv", index=False)
    for name in ("new.parquet", "new.csv"):
        assert run(f"predict m {name}").split()[1:] == [str(label) for label in data["y"]]
    run("fit new.csv --target y --resume m --model m")
    assert (Learner.load("m").schema.values, Learner.load("m").schema.classes) == ([values], [10**12, -1])


def test_a_users_own_measure_is_known_by_name(run):
    from mcdiarmid import bounds

    model, data = Learner(Settings(criterion=bounds.Measure("cubic", bounds.p - bounds.p**3))), frame(100, 1)
    model.learn(data.drop(columns="class"), data["class"])
    model.save("m")
    line = "fit data.csv --target class --resume m --json --criterion"
    assert run(f"{line} cubic")["rows"] == 4100
    assert "m was learned with cubic" in run(f"{line} gini", 2)


def test_a_model_without_names_takes_columns_in_order(run):
    X = np.random.default_rng(0).normal(size=(500, 2))
    model = Learner(Settings())
    model.learn(X, X[:, 1] > 0)
    model.save("m")
    expected = [str(model.schema.classes[code]) for code in model.predict(X)]
    np.savetxt("bare.csv", X, delimiter=",")
    pd.DataFrame(X, columns=["a", "b"]).assign(id="z").to_csv("named.csv", index=False)
    assert (
        run("predict m bare.csv").split()[1:]
        == run("predict m named.csv --ignore id").split()[1:]
        == expected
    )
    assert "--ignore" in run("predict m named.csv", 2)


@pytest.mark.parametrize("label", ["-1", "+2.5", "-", "<=50K", "a,b", 'say "x"', "é\nè"])
def test_a_label_comes_back_as_written(label):
    assert list(csv.reader(io.StringIO(cell(label)))) == [[label]]


@pytest.mark.parametrize("label", ["=1+1", "@SUM(A1)", "-2+3", "+cmd|' /C calc'!A0", "\t=1"])
def test_a_label_is_never_a_formula(label):
    assert next(csv.reader([cell(label)]))[0].startswith("'")


def test_an_output_named_as_standard_output_is_refused(run):
    assert "needs a file" in run("fit data.csv --target class --predictions -", 2)


def test_a_table_is_known_whichever_way_its_accents_are_spelt(run):
    text = frame(300).replace({"red": "doré", "no": "refusé"}).to_csv(index=False)
    for form in "NFC", "NFD":
        Path(form).write_text(unicodedata.normalize(form, text), encoding="utf-8")
    run("fit NFC --target class --model m")
    assert run("fit NFD --resume m --json")["new_rows"] == 0
    assert run("predict m NFD --proba") == run("predict m NFC --proba")


@pytest.mark.parametrize("spelling", ["RED", "ｒｅｄ"])
def test_a_category_in_another_case_or_width_is_another_one_with_a_warning(run, spelling):
    run("fit data.csv --target class --model m")
    Path("a.csv").write_text(f"x,colour,noise\n1,red,1\n1,{spelling},1\n1,pink,1\n", encoding="utf-8")
    known, spelt, unknown = run("predict m a.csv --proba").split()[1:]
    assert spelt == unknown != known
    assert f"{spelling!r} is not read as the model's 'red'" in run.err


def test_a_name_matches_in_letters_of_any_width(run):
    assert run("fit data.csv --target ｃｌａｓｓ --json")["rows"] == 4000


def test_a_spreadsheets_day_numbers_are_not_read_as_seconds(run):
    Path("a.csv").write_text("day,class\n2024-01-01,a\n2024-12-01,b\n")
    run("fit a.csv --target class --model m")
    Path("b.csv").write_text("day,class\n45292,a\n45627.5,b\n")
    for command in "predict m b.csv", "fit b.csv --resume m":
        assert "'45292', as a spreadsheet counts days" in run(command, 2)
    Path("b.csv").write_text("day\n1704067200\n")
    assert len(run("predict m b.csv").split()) == 2
