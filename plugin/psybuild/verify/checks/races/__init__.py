"""Data races: two threads use one location, one of them writes, and nothing orders them."""
