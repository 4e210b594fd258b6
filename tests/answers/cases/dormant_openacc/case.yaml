# A half-finished OpenACC port stays asleep.
under: [gpu-openacc gfortran]
