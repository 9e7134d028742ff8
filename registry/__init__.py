"""MLflow: runs, the packaged model, versions and aliases."""
