# One scalar that is passed for two dummies is not made private twice.
flags: -O0
