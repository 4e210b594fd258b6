"""NetCDF: the `nf90_` functions of its module, and the `nf_` ones of `netcdf.inc`. None is thread-safe.

A call that fails sets nothing, and a read may fill only part of an array, so nothing is `out`.
"""

import re

from psybuild.program.libraries.table import Library, LibraryRoutine, parameters, signatures

_CACHE = "cache_size cache_nelems cache_preemption"
_MODULE = signatures(f"""
    create = path cmode ncid:inout initialsize chunksize:inout {_CACHE} comm info
    open = path mode ncid:inout chunksize:inout {_CACHE} comm info
    create_par open_par = path cmode comm info ncid:inout {_CACHE}
    close sync redef abort = ncid
    enddef = ncid h_minfree v_align v_minfree r_align
    set_fill = ncid fillmode old_mode:inout
    strerror = ncerr
    def_dim = ncid name len dimid:inout
    def_grp = parent_ncid name new_ncid:inout
    def_var_deflate = ncid varid shuffle deflate deflate_level
    def_var_chunking = ncid varid contiguous chunksizes[]
    def_var_fill = ncid varid no_fill fill
    var_par_access = ncid varid access
    inq_dimid = ncid name dimid:inout
    inq_varid = ncid name varid:inout
    inq_ncid = ncid name grp_ncid:inout
    inq_attname = ncid varid attnum name:inout
    inquire = ncid ndimensions:inout nvariables:inout nattributes:inout unlimiteddimid:inout formatnum:inout
    inquire_dimension = ncid dimid name:inout len:inout
    inquire_attribute = ncid varid name xtype:inout len:inout attnum:inout
    inquire_variable = ncid varid name:inout xtype:inout ndims:inout dimids[]:inout natts:inout contiguous:inout
        chunksizes[]:inout deflate_level:inout shuffle:inout fletcher32:inout endianness:inout
        cache_size:inout cache_nelems:inout cache_preemption:inout
    put_att = ncid varid name values[]
    get_att = ncid varid name values[]:inout
    copy_att = ncid_in varid_in name ncid_out varid_out
    put_var = ncid varid values[] start[] count[] stride[] map[]
    get_var = ncid varid values[]:inout start[] count[] stride[] map[]
    def_var = ncid name xtype dimids[]:inout varid:inout contiguous chunksizes[] deflate_level shuffle fletcher32
        endianness {_CACHE}
""")  # A scalar variable has no `dimids`, and its `varid` comes in their place.
_INCLUDED = signatures("""
    create open = path mode ncid:inout
    close sync redef enddef abort = ncid
    strerror = ncerr
    def_dim = ncid name len dimid:inout
    def_var = ncid name xtype ndims dimids[] varid:inout
    inq_dimid inq_varid = ncid name id:inout
    inq_dimlen = ncid dimid len:inout
    put_att_text = ncid varid name len text[]
""")
# Each has a form for every type of data.
_TYPED = signatures("""
    put_var = ncid varid values[]
    put_var1 = ncid varid index[] values[]
    put_vara = ncid varid start[] count[] values[]
    put_vars = ncid varid start[] count[] stride[] values[]
    put_att = ncid varid name xtype len values[]
    get_var = ncid varid values[]:inout
    get_var1 = ncid varid index[] values[]:inout
    get_vara = ncid varid start[] count[] values[]:inout
    get_vars = ncid varid start[] count[] stride[] values[]:inout
    get_att = ncid varid name values[]:inout
""")
_TYPES = ("text", "int1", "int2", "int", "int64", "real", "double")


def _routines() -> dict[str, LibraryRoutine]:
    table = {f"nf_{name}_{each}": signature for name, signature in _TYPED.items() for each in _TYPES}
    table |= {f"nf_{name}": signature for name, signature in _INCLUDED.items()}
    table |= {f"nf90_{name}": signature for name, signature in _MODULE.items()}
    return {name: LibraryRoutine("NetCDF", name, parameters(each), ordered=True) for name, each in table.items()}


NETCDF = Library(
    "NetCDF",
    _routines(),
    re.compile(r"nf90_|nf_(put|get|def|inq|set|rename|copy|del)_"),
    ("netcdf",),
    re.compile(r"nf90"),
)
