"""The commands that build and run the user's model repeatedly: bisect, measure and tune."""
