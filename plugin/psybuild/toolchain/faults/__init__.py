"""The forms that each compiler family gets wrong, though the standards allow them. psybuild does not write those."""
