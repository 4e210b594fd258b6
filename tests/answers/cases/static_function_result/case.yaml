# A flag that makes a function's result static keeps its caller's loop serial.
flags: -O0 -fno-automatic
