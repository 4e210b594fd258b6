"""Plan a build, look its files up, run the misses and publish the results."""
