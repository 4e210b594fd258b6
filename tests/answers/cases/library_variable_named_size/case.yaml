# What is added compiles where a library's variable is named `size`.
