"""What a job does in its child: transform, differentiate, annotate, verify or add timers."""
