"""The tree engine: ensembles read into one form, and exact computations on it.

Only the modules in `kernels` import numba, and they are imported on first use.
"""
