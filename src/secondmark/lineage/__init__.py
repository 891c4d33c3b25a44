"""The content-addressed store and the sealed run folders. Nothing here needs Prefect."""
