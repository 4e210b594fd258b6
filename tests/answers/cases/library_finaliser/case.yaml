# A local of an unseen library's type may have a finaliser, which is not run on threads.
under: [cpu-openmp gfortran-current]
