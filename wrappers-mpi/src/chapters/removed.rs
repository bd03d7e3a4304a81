//! The interfaces of MPI-1 that were deprecated or removed, which libraries keep for old programs.

use super::types::*;
use crate::meanings::errors;

functions! {
    removed MPI_Keyval_create(copy_fn: Callback, delete_fn: Callback, keyval: *mut c_int, extra_state: Output);
    removed MPI_Keyval_free(keyval: *mut c_int);
    removed MPI_Attr_put(comm: Comm, keyval: c_int, attribute_val: Output);
    removed MPI_Attr_get(comm: Comm, keyval: c_int, attribute_val: Output, flag: *mut c_int);
    removed MPI_Attr_delete(comm: Comm, keyval: c_int);

    removed MPI_Address(location: Output, address: *mut Aint);
    #[intercept(means = errors::watch(&mut function))]
    removed MPI_Errhandler_create(function: Callback, errhandler: *mut Errhandler);
    removed MPI_Errhandler_get(comm: Comm, errhandler: *mut Errhandler);
    removed MPI_Errhandler_set(comm: Comm, errhandler: Errhandler);
    removed MPI_Type_extent(datatype: Datatype, extent: *mut Aint);
    removed MPI_Type_lb(datatype: Datatype, displacement: *mut Aint);
    removed MPI_Type_ub(datatype: Datatype, displacement: *mut Aint);
    removed MPI_Type_hvector(count: c_int, blocklength: c_int, stride: Aint, oldtype: Datatype,
        newtype: *mut Datatype);
    removed MPI_Type_hindexed(count: c_int, array_of_blocklengths: Ints, array_of_displacements: Aints,
        oldtype: Datatype, newtype: *mut Datatype);
    removed MPI_Type_struct(count: c_int, array_of_blocklengths: Ints, array_of_displacements: Aints,
        array_of_types: *const Datatype, newtype: *mut Datatype);
}
