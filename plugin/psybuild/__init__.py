"""Run per-site PSyclone optimisation scripts from a build. The public modules are `script` and `hints`."""

__version__ = "0.4.0"
