"""Names a job's result by its command and key, and explains why a result is stale."""
