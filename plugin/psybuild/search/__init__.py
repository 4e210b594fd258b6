"""Whatever runs the user's command again and again: bisect, measure and tune."""
