# A pointer whose target was freed under another name is used only under a false mask.
under: [gpu-openacc gfortran]
flags: -O1
parallel: 1
