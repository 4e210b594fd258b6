/* What flang 22's kernels call, for LLVM's x86-64 device, whose own runtime lacks it. That device has memory of its
   own. There is one team of one thread, which takes the last iteration first. */
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>

enum { RUN_THE_KERNEL = -1 };

int __kmpc_target_init(void *kernel, void *launch) { return RUN_THE_KERNEL; }
void __kmpc_target_deinit(void) { raise(SIGURG); } /* ignored, unless a test lands a message then */
void *__kmpc_alloc_shared(size_t bytes) { return malloc(bytes); }
void __kmpc_free_shared(void *memory, size_t bytes) { free(memory); }

void __kmpc_parallel_60(void *location, int caller, int condition, int threads, int binding,
                        void (*region)(int *, int *, void *), void *wrapper, void **shared, int64_t count) {
  region(&(int){0}, &(int){0}, count ? *shared : NULL);
}

#define BACKWARDS(name, counter) \
  void name(void *location, void (*iteration)(counter, void *), void *shared, counter count) { \
    for (counter left = count; left; left--) iteration(left - 1, shared); \
  }
#define BOTH_WIDTHS(name) BACKWARDS(name##_4u, uint32_t) BACKWARDS(name##_8u, uint64_t)
BOTH_WIDTHS(__kmpc_for_static_loop)
BOTH_WIDTHS(__kmpc_distribute_static_loop)
BOTH_WIDTHS(__kmpc_distribute_for_static_loop)
