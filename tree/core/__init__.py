"""The algorithms, as numba kernels on the flat arrays that `layout` defines.

Kernels trust their input and never allocate. `state` owns the arrays, and `data` validates the rows.

- The loops over a stream: `mcdiarmid`, `dtfs` and `predictor`; `dicts` for one record, `counting` for Dask.
- One row: `widening`, `routing`, `histogram` and `bayes`.
- One check: `rules` calls `certified` or `table1`, which take thresholds from `compiled_bounds`, and
  `proposals` from `splitting`, `partitions` and `criteria`.
- A split: `grower`, `inheritance`, `binning` and `pools`.
- Time order: `dependence`, `drift`, `turnover`, and `order`, which wakes the `ensemble` and its `experts`.
"""
