"""MPI, with the argument names of `mpi_f08`.

A receive buffer is `inout`: a message may fill only part of it, `MPI_IN_PLACE` reads it, and so does a broadcast's
root. No routine counts as thread-safe, since that depends on the level that the program asked for at run time.
"""

import re

from psybuild.program.libraries.table import Library, LibraryRoutine, parameters, signatures

# Each also has a form that starts with "i", and a persistent one that ends with "_init".
_TRANSFERS = signatures("""
    send ssend bsend rsend = buf[] count datatype dest tag comm
    bcast = buffer[]:inout count datatype root comm
    barrier = comm
    reduce = sendbuf[] recvbuf[]:inout count datatype op root comm
    allreduce scan exscan = sendbuf[] recvbuf[]:inout count datatype op comm
    reduce_scatter = sendbuf[] recvbuf[]:inout recvcounts[] datatype op comm
    reduce_scatter_block = sendbuf[] recvbuf[]:inout recvcount datatype op comm
    gather scatter = sendbuf[] sendcount sendtype recvbuf[]:inout recvcount recvtype root comm
    gatherv = sendbuf[] sendcount sendtype recvbuf[]:inout recvcounts[] displs[] recvtype root comm
    scatterv = sendbuf[] sendcounts[] displs[] sendtype recvbuf[]:inout recvcount recvtype root comm
    allgather alltoall neighbor_allgather neighbor_alltoall =
        sendbuf[] sendcount sendtype recvbuf[]:inout recvcount recvtype comm
    allgatherv neighbor_allgatherv = sendbuf[] sendcount sendtype recvbuf[]:inout recvcounts[] displs[] recvtype comm
    alltoallv neighbor_alltoallv =
        sendbuf[] sendcounts[] sdispls[] sendtype recvbuf[]:inout recvcounts[] rdispls[] recvtype comm
    alltoallw neighbor_alltoallw =
        sendbuf[] sendcounts[] sdispls[] sendtypes[] recvbuf[]:inout recvcounts[] rdispls[] recvtypes[] comm
""")
# Each ends with a status, or in its form that starts with "i", with a request.
_WITH_STATUS = signatures("""
    recv = buf[]:inout count datatype source tag comm
    mrecv = buf[]:inout count datatype message:inout
    sendrecv = sendbuf[] sendcount sendtype dest sendtag recvbuf[]:inout recvcount recvtype source recvtag comm
    sendrecv_replace = buf[]:inout count datatype dest sendtag source recvtag comm
    file_read file_read_all file_read_shared file_read_ordered = fh buf[]:inout count datatype
    file_read_at file_read_at_all = fh offset buf[]:inout count datatype
    file_write file_write_all file_write_shared file_write_ordered = fh buf[] count datatype
    file_write_at file_write_at_all = fh offset buf[] count datatype
""")
_TARGET = "target_rank target_disp target_count target_datatype"
# Each also has a form that starts with "r" and returns a request.
_ONE_SIDED = signatures(f"""
    put = origin_addr[]:pending origin_count origin_datatype {_TARGET} win
    get = origin_addr[]:inout:pending origin_count origin_datatype {_TARGET} win
    accumulate = origin_addr[]:pending origin_count origin_datatype {_TARGET} op win
    get_accumulate = origin_addr[]:pending origin_count origin_datatype
        result_addr[]:inout:pending result_count result_datatype {_TARGET} op win
""")
_COMPLETING = signatures("""
    wait = request:inout status[]:out
    waitall = count array_of_requests[]:inout array_of_statuses[]:out
    waitany = count array_of_requests[]:inout index:out status[]:out
    waitsome testsome = incount array_of_requests[]:inout outcount:out array_of_indices[]:out array_of_statuses[]:out
    test = request:inout flag:out status[]:out
    testall = count array_of_requests[]:inout flag:out array_of_statuses[]:out
    testany = count array_of_requests[]:inout index:out flag:out status[]:out
    request_get_status = request flag:out status[]:out
    win_fence = assert win
    win_complete win_wait win_unlock_all win_flush_all win_flush_local_all = win
    win_unlock win_flush win_flush_local = rank win
    win_test = win flag:out
    win_free = win:inout
    file_read_all_end file_read_at_all_end file_read_ordered_end = fh buf[]:inout status[]:out
    file_write_all_end file_write_at_all_end file_write_ordered_end = fh buf[] status[]:out
""")
# Any of these may let a transfer proceed, or order this process's accesses with another's.
_COMMUNICATING = signatures("""
    recv_init = buf[]:inout:kept count datatype source tag comm request:out
    start request_free = request:inout
    startall = count array_of_requests[]:inout
    cancel = request
    finalize =
    probe = source tag comm status[]:out
    iprobe = source tag comm flag:out status[]:out
    mprobe = source tag comm message:out status[]:out
    buffer_attach = buffer[]:inout:kept size
    pack = inbuf[] incount datatype outbuf[]:inout outsize position:inout comm
    unpack = inbuf[] insize position:inout outbuf[]:inout outcount datatype comm
    reduce_local = inbuf[] inoutbuf[]:inout count datatype op
    fetch_and_op = origin_addr[]:pending result_addr[]:inout:pending datatype target_rank target_disp op win
    compare_and_swap = origin_addr[]:pending compare_addr[]:pending result_addr[]:inout:pending
        datatype target_rank target_disp win
    win_create = base[]:inout:kept size disp_unit info comm win:out
    win_attach = win base[]:inout:kept size
    win_detach = win base[]:inout
    win_lock = lock_type rank assert win
    win_lock_all = assert win
    win_post win_start = group assert win
    win_sync = win
    f_sync_reg = buf[]:inout
    file_open = comm filename amode info fh:out
    file_close = fh:inout
    file_sync = fh
    file_set_view = fh disp etype filetype datarep info
    file_seek file_seek_shared = fh offset whence
    file_read_all_begin file_read_ordered_begin = fh buf[]:inout:pending count datatype
    file_read_at_all_begin = fh offset buf[]:inout:pending count datatype
    file_write_all_begin file_write_ordered_begin = fh buf[]:pending count datatype
    file_write_at_all_begin = fh offset buf[]:pending count datatype
""")
# These use no buffer of an earlier call. A datatype that holds an address may be used to read or write there.
_BOOKKEEPING = signatures("""
    init =
    init_thread = required provided:out
    initialized finalized is_thread_main = flag:out
    query_thread = provided:out
    abort = comm errorcode
    get_address address = location[]:inout:kept address:out
    get_count get_elements = status[] datatype count:out
    get_processor_name = name:inout resultlen:out
    error_string = errorcode string:inout resultlen:out
    comm_rank = comm rank:out
    comm_size = comm size:out
    comm_dup = comm newcomm:out
    comm_split = comm color key newcomm:out
    comm_split_type = comm split_type key info newcomm:out
    comm_create = comm group newcomm:out
    comm_group = comm group:out
    comm_free = comm:inout
    comm_set_errhandler = comm errhandler
    comm_create_errhandler = comm_errhandler_fn:callback errhandler:out
    group_incl group_excl = group n ranks[] newgroup:out
    group_free = group:inout
    dims_create = nnodes ndims dims[]:inout
    cart_create = comm_old ndims dims[] periods[] reorder comm_cart:out
    cart_coords = comm rank maxdims coords[]:out
    cart_get = comm maxdims dims[]:out periods[]:out coords[]:out
    cart_rank = comm coords[] rank:out
    cart_shift = comm direction disp rank_source:out rank_dest:out
    cart_sub = comm remain_dims[] newcomm:out
    op_create = user_fn:callback commute op:out
    op_free = op:inout
    info_create = info:out
    info_set = info key value
    info_free = info:inout
    alloc_mem = size info baseptr:out
    win_allocate win_allocate_shared = size disp_unit info comm baseptr:out win:out
    win_shared_query = win rank size:out disp_unit:out baseptr:out
    type_commit type_free = datatype:inout
    type_size = datatype size:out
    type_get_extent = datatype lb:out extent:out
    type_contiguous = count oldtype newtype:out
    type_vector type_create_hvector = count blocklength stride oldtype newtype:out
    type_indexed type_create_hindexed = count array_of_blocklengths[] array_of_displacements[] oldtype newtype:out
    type_create_struct = count array_of_blocklengths[] array_of_displacements[] array_of_types[] newtype:out
    type_create_subarray = ndims array_of_sizes[] array_of_subsizes[] array_of_starts[] order oldtype newtype:out
    type_create_resized = oldtype lb extent newtype:out
    wtime wtick =
""")


def _marked(signature: str, mark: str) -> str:
    return signature.replace("[]", f"[]:{mark}")


def _variants() -> dict[str, str]:
    found = {}
    for name, signature in _TRANSFERS.items():
        info = "" if name.endswith("send") else "info"
        found[name] = signature
        found[f"i{name}"] = f"{_marked(signature, 'pending')} request:out"
        found[f"{name}_init"] = f"{_marked(signature, 'kept')} {info} request:out"
    for name, signature in _WITH_STATUS.items():
        immediate = name.replace("_", "_i", 1) if name.startswith("file_") else f"i{name}"
        found[name] = f"{signature} status[]:out"
        found[immediate] = f"{_marked(signature, 'pending')} request:out"
    for name, signature in _ONE_SIDED.items():
        found[name] = signature
        found[f"r{name}"] = f"{signature} request:out"
    return found


def _routines() -> dict[str, LibraryRoutine]:
    found = {}
    for short, signature in (_variants() | _COMPLETING | _COMMUNICATING | _BOOKKEEPING).items():
        name = f"mpi_{short}"
        error = "" if short in ("wtime", "wtick", "f_sync_reg") else "ierror:out"
        found[name] = LibraryRoutine(
            "MPI",
            name,
            parameters(f"{signature} {error}"),
            ordered=True,
            uses_kept=short not in _BOOKKEEPING,
            completes=short in _COMPLETING,
        )
    return found


MPI = Library(
    "MPI",
    _routines(),
    re.compile(r"p?mpix?_"),
    ("mpi", "mpi_f08", "mpi_ext", "mpi_f08_ext", "mpi_f08_types"),
    re.compile(r"p?mpix?(_|$)|ompi_|c_"),
)
# The routines that start an operation and return the request by which to wait for it.
NONBLOCKING = frozenset(
    name
    for name, routine in MPI.routines.items()
    if name.startswith(("mpi_i", "mpi_file_i")) and any(each.name == "request" for each in routine.parameters)
)
# The routines that start operations which the verifier does not follow to their end.
UNMODELLED = re.compile(
    r"mpi_(?:start(?:all)?|r?(?:put|get|accumulate|get_accumulate)"
    r"|fetch_and_op|compare_and_swap|file_\w+_begin)"
)
