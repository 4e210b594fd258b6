/* Where gfortran lists its kernels, for gnu_device.c. */
SECTIONS {
  .gnu.offload_funcs : { kernels = .; KEEP(*(.gnu.offload_funcs)) kernels_end = .; }
  .gnu.offload_vars : { variables = .; KEEP(*(.gnu.offload_vars)) variables_end = .; }
} INSERT AFTER .data;
