# A flag that makes an associate name static keeps its loop serial.
flags: -O0 -fno-automatic
