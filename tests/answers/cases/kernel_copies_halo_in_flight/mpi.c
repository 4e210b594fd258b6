/* A message lands when a kernel ends, which the test devices signal, or else at the wait. */
#include <signal.h>
static double *buffer;
static volatile int count, flying, sent;
static void land(int unused) { for (int i = 0; flying && i < count; i++) buffer[i] = 100 * sent; flying = 0; }
static void start(void) { sent++; flying = 1; sigaction(SIGURG, &(struct sigaction){.sa_handler = land}, 0); }
void mpi_irecv_(double *to, int *n) { buffer = to; count = *n; start(); }
void mpi_wait_(void) { land(0); }
