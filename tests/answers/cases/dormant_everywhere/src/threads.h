#if defined(_OPENMP) || defined(_OPENACC)
#define STEP 5000
#else
#define STEP 1
#endif
