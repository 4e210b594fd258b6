# A loop with a Hollerith constant still compiles where it needs a serial copy.
flags: -O2 -std=legacy
