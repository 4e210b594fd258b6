"""A build's reporting: progress, failures, `psybuild.json`, the depfile, and results for bisect, measure and tune."""
