//! The info object.

use super::types::*;

functions! {
    plain MPI_Info_create(info: *mut Info);
    plain MPI_Info_create_env(argc: c_int, argv: *mut *mut c_char, info: *mut Info);
    plain MPI_Info_set(info: Info, key: Text, value: Text);
    plain MPI_Info_delete(info: Info, key: Text);
    plain MPI_Info_get_string(info: Info, key: Text, buflen: *mut c_int, value: *mut c_char, flag: *mut c_int);
    plain MPI_Info_get(info: Info, key: Text, valuelen: c_int, value: *mut c_char, flag: *mut c_int);
    plain MPI_Info_get_valuelen(info: Info, key: Text, valuelen: *mut c_int, flag: *mut c_int);
    plain MPI_Info_get_nkeys(info: Info, nkeys: *mut c_int);
    plain MPI_Info_get_nthkey(info: Info, n: c_int, key: *mut c_char);
    plain MPI_Info_dup(info: Info, newinfo: *mut Info);
    plain MPI_Info_free(info: *mut Info);
}
