//! External interfaces: generalised requests, and filling in a status.

use super::types::*;

functions! {
    plain MPI_Grequest_start(query_fn: Callback, free_fn: Callback, cancel_fn: Callback, extra_state: Output,
        request: *mut Request);
    plain MPI_Grequest_complete(request: Request);
    plain MPI_Status_set_elements | MPI_Status_set_elements_c(status: *mut Status, datatype: Datatype,
        count: c_int | Count);
    plain MPI_Status_set_elements_x(status: *mut Status, datatype: Datatype, count: Count);
    plain MPI_Status_set_cancelled(status: *mut Status, flag: c_int);
    plain MPI_Status_set_source(status: *mut Status, source: c_int);
    plain MPI_Status_set_tag(status: *mut Status, tag: c_int);
    plain MPI_Status_set_error(status: *mut Status, err: c_int);
}
