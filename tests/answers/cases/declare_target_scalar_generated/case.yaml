# A kernel reads the current value of a scalar that a sleeping directive declares for the device.
under: [gpu-openmp flang]
flags: -O1
