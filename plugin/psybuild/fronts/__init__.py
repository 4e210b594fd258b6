"""The fronts: the Python side of the CMake, Meson and Make rules. Each makes a `Request` and runs `step.py`."""
