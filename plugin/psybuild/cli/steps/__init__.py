"""The commands that the build rules call, one module each."""
