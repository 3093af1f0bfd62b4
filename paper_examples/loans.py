"""A made-up stream of loans, with columns that mean something and a rule that is known."""

import numpy as np
import pyarrow as pa

RULE = (
    "the risk of default is 85% for the unemployed, 70% with over 2 late payments, "
    "60% for students whose debt is over 40% of their income, and otherwise 5%"
)
_JOBS = ("salaried", "self-employed", "retired", "student", "unemployed")
_REGIONS = ("north", "south", "east", "west")


def loans(rows: int, seed: int = 0) -> tuple[pa.Table, np.ndarray]:
    """Applicants, and whether each one repaid. Age, region and postcode tell nothing."""
    rng = np.random.default_rng(seed)
    job = rng.choice(_JOBS, rows, p=[0.4, 0.15, 0.15, 0.18, 0.12])
    late, debt = rng.poisson(1.4, rows), rng.integers(1, 9, rows) / 10
    risk = np.select(
        [job == "unemployed", late > 2, (job == "student") & (debt > 0.4)], [0.85, 0.7, 0.6], 0.05
    )
    X = {
        "job": job,
        "late payments": late,
        "debt to income": debt,
        "age": rng.integers(18, 80, rows),
        "region": rng.choice(_REGIONS, rows),
        "postcode": np.char.add("P", rng.integers(200, size=rows).astype(str)),
    }
    return pa.table(X), np.where(rng.random(rows) < risk, "default", "repaid")
