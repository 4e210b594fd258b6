# A threaded loop fuses the same multiplications and additions as the plain one.
flags: -O2 -mfma
processor: fma
