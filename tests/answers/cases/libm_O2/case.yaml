# A threaded loop calls the same `exp`, vector or scalar, as the plain one.
