"""CMake, Meson and Make. Each makes a `Request`, and runs the same step in every build."""
