"""Sites: their settings, their lists of files and their scripts."""
