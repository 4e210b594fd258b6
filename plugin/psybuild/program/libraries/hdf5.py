"""HDF5's Fortran interface. It is thread-safe only in special builds, so it is taken not to be.

A read fills only the selected part of its buffer. A buffer may also be a `c_ptr`, and the call then uses what that
points at, so reads and writes count as using kept addresses.
"""

import re

from psybuild.program.libraries.table import Library, LibraryRoutine, parameters, signatures

_PLAIN = signatures("""
    h5open_f h5close_f = error:out
    h5fcreate_f = name access_flags file_id:out hdferr:out creation_prp access_prp
    h5fopen_f = name access_flags file_id:out hdferr:out access_prp
    h5fflush_f = object_id scope hdferr:out
    h5fclose_f = file_id hdferr:out
    h5gcreate_f = loc_id name grp_id:out hdferr:out size_hint lcpl_id gcpl_id gapl_id
    h5gopen_f = loc_id name grp_id:out hdferr:out gapl_id
    h5gclose_f = grp_id hdferr:out
    h5lexists_f = loc_id name link_exists:out hdferr:out lapl_id
    h5screate_f = classtype space_id:out hdferr:out
    h5screate_simple_f = rank dims[] space_id:out hdferr:out maxdims[]
    h5sselect_hyperslab_f = space_id operator start[] count[] hdferr:out stride[] block[]
    h5sget_simple_extent_dims_f = space_id dims[]:out maxdims[]:out hdferr:out
    h5sget_simple_extent_ndims_f = space_id rank:out hdferr:out
    h5sclose_f = space_id hdferr:out
    h5dcreate_f = loc_id name type_id space_id dset_id:out hdferr:out dcpl_id lcpl_id dapl_id
    h5dopen_f = loc_id name dset_id:out hdferr:out dapl_id
    h5dget_space_f = dataset_id dataspace_id:out hdferr:out
    h5dget_type_f = dataset_id datatype_id:out hdferr:out
    h5dset_extent_f = dataset_id size[] hdferr:out
    h5dclose_f = dset_id hdferr:out
    h5acreate_f = loc_id name type_id space_id attr_id:out hdferr:out acpl_id aapl_id
    h5aopen_f = obj_id attr_name attr_id:out hdferr:out aapl_id
    h5aclose_f = attr_id hdferr:out
    h5pcreate_f = class prp_id:out hdferr:out
    h5pset_chunk_f = prp_id ndims dims[] hdferr:out
    h5pset_deflate_f = prp_id level hdferr:out
    h5pclose_f = prp_id hdferr:out
    h5tcopy_f = type_id new_type_id:out hdferr:out
    h5tset_size_f = type_id size hdferr:out
    h5tclose_f = type_id hdferr:out
""")
# With a `c_ptr` there are no `dims`, and the arguments after them move up by one.
_TRANSFERS = signatures("""
    h5dwrite_f = dset_id mem_type_id buf[] dims[]:inout hdferr:inout mem_space_id file_space_id xfer_prp
    h5dread_f = dset_id mem_type_id buf[]:inout dims[]:inout hdferr:inout mem_space_id file_space_id xfer_prp
    h5awrite_f = attr_id memtype_id buf[] dims[]:inout hdferr:inout
    h5aread_f = attr_id memtype_id buf[]:inout dims[]:inout hdferr:inout
""")

HDF5 = Library(
    "HDF5",
    {
        name: LibraryRoutine("HDF5", name, parameters(signature), ordered=True, uses_kept=name in _TRANSFERS)
        for name, signature in (_PLAIN | _TRANSFERS).items()
    },
    re.compile(r"h5\w+_f$"),
    ("hdf5", "h5lt", "h5ds", "h5im", "h5tb"),
    re.compile(
        r"h5|hdf5|hd5|c_|fortran_|\w+_(t|f|f03)$|(floating|integer|predef)_types|print(on|off)$"
        r"|enum_dtype|num_native_|ref_reg_"
    ),
)
