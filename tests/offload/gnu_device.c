/* A device for gfortran 12, with memory of its own: a plugin that libgomp loads in place of NVIDIA's.

   libgomp keeps its real table of what is present, and the kernels are the host's code, run on the device's addresses.
   New memory is filled with rubbish. Queued work runs as late as it may. DEVICE_LOG names a file for the copies.
   Each kernel ends with SIGURG, which is ignored unless a test lands a message then.
   Built with -DREGISTER, this is instead the part that is linked into the program, and names its kernels. */
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { VERSION = 1, NVIDIA = 5, OPENMP = 4, OPENACC = 8 };
typedef struct { void **kernels, **kernels_end, **variables, **variables_end; } Table;

#ifdef REGISTER
extern void *kernels[], *kernels_end[], *variables[], *variables_end[];
void GOMP_offload_register_ver(unsigned, const void *, int, const void *);
static Table table = {kernels, kernels_end, variables, variables_end};
__attribute__((constructor)) static void start(void) { GOMP_offload_register_ver(VERSION << 16, &table, NVIDIA, &table); }
#else

static void note(const char *what, size_t size) {
  static FILE *log;
  if (!log && getenv("DEVICE_LOG")) log = fopen(getenv("DEVICE_LOG"), "w");
  if (log) fprintf(log, "%s %zu\n", what, size);
}

const char *GOMP_OFFLOAD_get_name(void) { return "nvptx"; }
unsigned GOMP_OFFLOAD_version(void) { return VERSION; }
unsigned GOMP_OFFLOAD_get_caps(void) { return OPENMP | OPENACC; }
int GOMP_OFFLOAD_get_type(void) { return NVIDIA; }
int GOMP_OFFLOAD_get_num_devices(void) { return 1; }
bool GOMP_OFFLOAD_init_device(int n) { return true; }
bool GOMP_OFFLOAD_fini_device(int n) { return true; }
bool GOMP_OFFLOAD_unload_image(int n, unsigned version, const void *image) { return true; }
void *GOMP_OFFLOAD_openacc_create_thread_data(int n) { return NULL; }
void GOMP_OFFLOAD_openacc_destroy_thread_data(void *data) {}
size_t GOMP_OFFLOAD_openacc_get_property(int n, int property) { return 0; }

int GOMP_OFFLOAD_load_image(int n, unsigned version, const Table *image, uintptr_t **ranges) {
  uintptr_t *next = *ranges = calloc(image->kernels_end - image->kernels + image->variables_end - image->variables, 16);
  for (void **each = image->kernels; each < image->kernels_end; each++, next += 2)
    next[0] = (uintptr_t)*each, next[1] = next[0] + 1;
  for (void **each = image->variables; each < image->variables_end; each += 2, next += 2)
    next[0] = (uintptr_t)each[0], next[1] = next[0] + ((uintptr_t)each[1] << 1 >> 1);
  return (next - *ranges) / 2;
}

void *GOMP_OFFLOAD_alloc(int n, size_t size) { return memset(malloc(size + 1), 0x7b, size); }
bool GOMP_OFFLOAD_free(int n, void *memory) { return free(memory), true; }
bool GOMP_OFFLOAD_dev2dev(int n, void *to, void *from, size_t size) { return memmove(to, from, size); }
bool GOMP_OFFLOAD_host2dev(int n, void *to, void *from, size_t size) { return note("to", size), memmove(to, from, size); }
bool GOMP_OFFLOAD_dev2host(int n, void *to, void *from, size_t size) { return note("from", size), memmove(to, from, size); }
void GOMP_OFFLOAD_run(int n, void (*kernel)(void *), void *data) { note("kernel", 0), kernel(data), raise(SIGURG); }
void GOMP_OFFLOAD_openacc_exec(void (*kernel)(void *), size_t count, void **host, void **device) {
  GOMP_OFFLOAD_run(0, kernel, memcpy(malloc(8 * count + 1), device, 8 * count));
}

typedef struct Work { void (*call)(void *); void *data, *to; size_t size; struct Queue *after; long until; } Work;
typedef struct Queue { Work *work; long done, count; } Queue;

static void run_until(Queue *queue, long end) {
  while (queue->done < end) {
    Work work = queue->work[queue->done++];
    work.after ? run_until(work.after, work.until) : work.call ? (work.call(work.data), (void)raise(SIGURG)) : (void)memmove(work.to, work.data, work.size);
  }
}

static bool add(Queue *queue, Work work) {
  queue->work = realloc(queue->work, (queue->count + 1) * sizeof work);
  queue->work[queue->count++] = work;
  return true;
}

Queue *GOMP_OFFLOAD_openacc_async_construct(int n) { return calloc(1, sizeof(Queue)); }
bool GOMP_OFFLOAD_openacc_async_destruct(Queue *queue) { return true; }
int GOMP_OFFLOAD_openacc_async_test(Queue *queue) { return queue->done == queue->count; }
bool GOMP_OFFLOAD_openacc_async_synchronize(Queue *queue) { return run_until(queue, queue->count), true; }
bool GOMP_OFFLOAD_openacc_async_serialize(Queue *first, Queue *second) { return add(second, (Work){.after = first, .until = first->count}); }
void GOMP_OFFLOAD_openacc_async_queue_callback(Queue *queue, void (*call)(void *), void *data) { add(queue, (Work){call, data}); }
bool GOMP_OFFLOAD_openacc_async_host2dev(int n, void *to, void *from, size_t size, Queue *queue) {
  return note("to", size), add(queue, (Work){NULL, memcpy(malloc(size + 1), from, size), to, size}); /* as CUDA does */
}
bool GOMP_OFFLOAD_openacc_async_dev2host(int n, void *to, void *from, size_t size, Queue *queue) {
  return note("from", size), add(queue, (Work){NULL, from, to, size});
}
void GOMP_OFFLOAD_openacc_async_exec(void (*kernel)(void *), size_t count, void **host, void **device, unsigned *sizes,
                                     void *memory, Queue *queue) {
  note("kernel", 0), add(queue, (Work){kernel, memcpy(malloc(8 * count + 1), device, 8 * count)});
}
#endif
