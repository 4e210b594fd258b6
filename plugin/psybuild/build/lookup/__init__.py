"""A job's command and cache key, and the reasons why its result is stale."""
