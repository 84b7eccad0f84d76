"""The Prefect flow, its Dask tasks and the local servers."""
