# An allocated placeholder is used only under a mask that is false everywhere.
under: [gpu-openacc gfortran]
flags: -O1
parallel: 1
