"""Finds the preprocessed line behind each line that PSyclone wrote, by aligning its tree with its text."""
