"""The build: plan the jobs, look each up in the cache, run those that miss and publish the results."""
