"""What a build tells others: progress, failures, `psybuild.json`, the depfile, and news for a search."""
