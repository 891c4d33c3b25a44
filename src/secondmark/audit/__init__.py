"""What an auditor does with a sealed folder. Nothing here needs Prefect, Dask or the original files."""
