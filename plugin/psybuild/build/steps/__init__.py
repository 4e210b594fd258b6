"""The steps that a job runs in a child process: transform, differentiate, annotate, verify or add timers."""
