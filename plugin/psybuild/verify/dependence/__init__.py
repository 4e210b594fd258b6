"""Exact integer reasoning about which elements two accesses share."""
