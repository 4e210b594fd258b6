/* Stand-ins for two MPI routines, which say if they are called from another thread than the main one. */
#define _GNU_SOURCE
#include <stdio.h>
#include <unistd.h>
static void watch(const char *name, int *told) {
  if (gettid() != getpid() && !(*told)++) printf("%s is called on a thread\n", name);
}
double mpi_wtime_(void) { static int told; watch("MPI_Wtime", &told); return 1; }
void mpi_abort_(int *comm, int *code, int *ierr) { static int told; watch("MPI_Abort", &told); }
