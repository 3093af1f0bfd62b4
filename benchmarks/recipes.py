"""The manual's recipes for other learners, beside their peers: accuracy on real files, and nodes on noise.

    python benchmarks/recipes.py FOLDER_OF_CSV_FILES

The code that is measured is read from the manual's pages.
"""

import argparse
import importlib.metadata
import re
import subprocess
import tempfile
from functools import partial
from pathlib import Path

import contestants
import inputs
import jpype
import numpy as np
import pandas as pd
from mcdiarmid import bounds
from report import row, table

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def defined(page, name):
    """What a page's Python blocks call `name`, once they have made it."""
    namespace = {}
    for code in blocks(page, "python"):
        exec(code, namespace)
        if name in namespace:
            return namespace[name]


class ValidTree:
    """The manual's learner, with a column of 0 and 1 for each value of a text column."""

    kind = defined("other-learners.md", "ValidTree")

    def __init__(self, data):
        self.data, self.X = data, pd.get_dummies(pd.DataFrame(data.X)).to_numpy(float)

    def prequential(self):
        self.model, predictions = self.kind(len(self.data.classes)), []
        for x, y in zip(self.X, self.data.codes, strict=True):
            predictions.append(self.model.predict(x))
            self.model.learn(x, y)
        return predictions

    def nodes(self):
        self.prequential()
        return self.model.nodes


class RiverRecipe(contestants.River):
    model = defined("other-learners.md", "model")

    def __init__(self, data):
        self.data, self.examples = data, contestants._dicts(data)

    def new(self):
        return self.model.clone({"nominal_attributes": self.data.text_columns or None})


def river_with_the_recipes_settings(data):
    peer = contestants.River(data)
    peer.options |= {"split_criterion": RiverRecipe.model.split_criterion, "delta": RiverRecipe.model.delta}
    return peer


class MoaRecipe(contestants.Moa):
    def train(self, rows=None):
        model = jpype.JClass("CertifiedTree")()
        model.prepareForUse()
        model.setModelContext(super().train(0).getModelContext())
        self.predict(model, 0, len(self.data) if rows is None else rows, True)
        return model


def compile_moa_recipe(folder):
    files = {
        folder / "McDiarmid.java": bounds.certified.split_test.source("java"),
        folder / "CertifiedTree.java": (DOCS / "CertifiedTree.java").read_text("utf-8"),
    }
    for file, code in files.items():
        file.write_text(code, "utf-8")
    jar = importlib.metadata.distribution("capymoa").locate_file("capymoa/jar/moa.jar")
    subprocess.run(["javac", "-proc:none", "-cp", jar, *files], check=True)
    contestants._loop_class()  # starts the JVM
    jpype.addClassPath(folder)


LEARNERS = {
    "ValidTree": ValidTree,
    "MOA, majority leaves": partial(contestants.Moa, leaves="majority"),
    "CertifiedTree": MoaRecipe,
    "MOA": contestants.Moa,
    "River, sharp_gini": RiverRecipe,
    "River, the same settings": river_with_the_recipes_settings,
    "River": contestants.River,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=20_000, help="the most of each file")
    parser.add_argument("--noise-rows", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=5, help="on noise")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        compile_moa_recipe(Path(folder))
        table("Test-then-train accuracy (%)", "Rows are shuffled.", "set", *LEARNERS, "majority class")
        scores = []
        for data in inputs.real_sets(options.data, options.rows):
            right = [np.mean(learner(data).prequential() == data.codes) for learner in LEARNERS.values()]
            scores.append(100 * np.array([*right, np.bincount(data.codes).max() / len(data)]))
            row(data.name, *scores[-1])
        row("**mean**", *np.mean(scores, axis=0))
        table("Nodes on noise", f"{options.noise_rows:,} rows. The right answer is 1.", "seed", *LEARNERS)
        for seed in range(options.runs):
            data = inputs.noise(options.noise_rows, seed)
            row(seed, *(learner(data).nodes() for learner in LEARNERS.values()))


if __name__ == "__main__":
    main()
