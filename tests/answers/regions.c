/* Preloaded into a program, this adds a line to the file REGION_LOG for each parallel region that has several threads.
   The line is the region's address. libgomp is wrapped, and LLVM's libomp has an interface for tools. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static void note(const void *region) {
  static FILE *log;
  if (!log && (log = fopen(getenv("REGION_LOG"), "a"))) setlinebuf(log);
  if (log) fprintf(log, "%p\n", region);
}

void GOMP_parallel(void (*region)(void *), void *data, unsigned threads, unsigned flags) {
  __typeof__(GOMP_parallel) *real = dlsym(RTLD_NEXT, "GOMP_parallel");
  if (threads != 1) note(region);
  real(region, data, threads, flags);
}

enum { PARALLEL_BEGIN = 3 };

static void begin(void *task, void *frame, void *data, unsigned threads, int flags, const void *region) {
  if (threads > 1) note(region);
}

static int start(void *(*look_up)(const char *), int device, void *data) {
  int (*set_callback)(int, void *) = look_up("ompt_set_callback");
  set_callback(PARALLEL_BEGIN, begin);
  return 1;
}

static void finish(void *data) {}

void *ompt_start_tool(unsigned version, const char *runtime) {
  static void *tool[3] = {start, finish};
  return tool;
}
