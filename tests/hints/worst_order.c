/* An OpenMP runtime for tests. Its threads take turns, the last first, and each runs until its next barrier.
   That is a legal schedule, and it shows a missing barrier or a carried dependence on every run.
   Their stacks are filled with rubbish first, which is then what a private variable holds. */
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { THREADS = 3, STACK = 1 << 23, SPOILT = 1 << 14 };
static ucontext_t scheduler, threads[THREADS];
static char stacks[THREADS][STACK];
static int current, inside, finished;
static void (*body)(void *), *shared;

static void run(void) {
  body(shared);
  finished++;
}

void GOMP_parallel(void (*function)(void *), void *data, unsigned wanted, unsigned flags) {
  if (inside) abort(); /* hints never nest regions */
  body = function, shared = data, inside = 1, finished = 0;
  for (int each = 0; each < THREADS; each++) {
    memset(stacks[each] + STACK - SPOILT, 0x5b, SPOILT);
    getcontext(&threads[each]);
    threads[each].uc_stack = (stack_t){.ss_sp = stacks[each], .ss_size = STACK};
    threads[each].uc_link = &scheduler;
    makecontext(&threads[each], run, 0);
  }
  while (!finished)
    for (current = THREADS - 1; current >= 0; current--) swapcontext(&scheduler, &threads[current]);
  if (finished != THREADS) abort(); /* the threads did not all meet the same barriers */
  inside = current = 0;
}

void GOMP_barrier(void) {
  if (inside) swapcontext(&threads[current], &scheduler);
}

int omp_get_thread_num(void) { return current; }
int omp_get_num_threads(void) { return inside ? THREADS : 1; }
int omp_get_thread_num_(void) { return current; } /* as Fortran calls them */
int omp_get_max_threads_(void) { return THREADS; }
