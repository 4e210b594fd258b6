# CMake orders the compiles rightly where a module is used on a `!$` line.
