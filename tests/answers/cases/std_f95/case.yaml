# What is added compiles under -std=f95.
flags: -O2 -std=f95
