# A kernel that may fall back to the host stands where an unseen module may own `lbound`, so its arrays can have no updates.
# The caller's region pauses for the call.
under: [gpu-openacc gfortran]
parallel: 1
