//! Tool support: `MPI_Pcontrol`, and the tool information interface.

use super::types::*;
use crate::meanings::lifetime;

// C declares it variadic. The further arguments are for other profilers, and are passed on.
functions! {
    #[intercept(always_count, means = lifetime::control(level))]
    plain MPI_Pcontrol(level: c_int, first: usize, second: usize, third: usize, fourth: usize, fifth: usize);
}

/// An enumeration, handle, session, registration or event instance: a pointer in every library.
type Object = *mut c_void;

// Start, end and control variables
functions! {
    c_only MPI_T_init_thread(required: c_int, provided: *mut c_int);
    c_only MPI_T_finalize();
    c_only MPI_T_enum_get_info(enumtype: Object, num: *mut c_int, name: *mut c_char, name_len: *mut c_int);
    c_only MPI_T_enum_get_item(enumtype: Object, index: c_int, value: *mut c_int, name: *mut c_char,
        name_len: *mut c_int);
    c_only MPI_T_cvar_get_num(num_cvar: *mut c_int);
    c_only MPI_T_cvar_get_info(cvar_index: c_int, name: *mut c_char, name_len: *mut c_int, verbosity: *mut c_int,
        datatype: *mut Datatype, enumtype: *mut Object, desc: *mut c_char, desc_len: *mut c_int,
        bind: *mut c_int, scope: *mut c_int);
    c_only MPI_T_cvar_get_index(name: Text, cvar_index: *mut c_int);
    c_only MPI_T_cvar_handle_alloc(cvar_index: c_int, obj_handle: Output, handle: *mut Object, count: *mut c_int);
    c_only MPI_T_cvar_handle_free(handle: *mut Object);
    c_only MPI_T_cvar_read(handle: Object, buf: Output);
    c_only MPI_T_cvar_write(handle: Object, buf: Input);
}

// Performance variables
functions! {
    c_only MPI_T_pvar_get_num(num_pvar: *mut c_int);
    c_only MPI_T_pvar_get_info(pvar_index: c_int, name: *mut c_char, name_len: *mut c_int, verbosity: *mut c_int,
        var_class: *mut c_int, datatype: *mut Datatype, enumtype: *mut Object, desc: *mut c_char,
        desc_len: *mut c_int, bind: *mut c_int, readonly: *mut c_int, continuous: *mut c_int, atomic: *mut c_int);
    c_only MPI_T_pvar_get_index(name: Text, var_class: c_int, pvar_index: *mut c_int);
    c_only MPI_T_pvar_session_create(pe_session: *mut Object);
    c_only MPI_T_pvar_session_free(pe_session: *mut Object);
    c_only MPI_T_pvar_handle_alloc(pe_session: Object, pvar_index: c_int, obj_handle: Output,
        handle: *mut Object, count: *mut c_int);
    c_only MPI_T_pvar_handle_free(pe_session: Object, handle: *mut Object);
    c_only MPI_T_pvar_start(pe_session: Object, handle: Object);
    c_only MPI_T_pvar_stop(pe_session: Object, handle: Object);
    c_only MPI_T_pvar_read(pe_session: Object, handle: Object, buf: Output);
    c_only MPI_T_pvar_write(pe_session: Object, handle: Object, buf: Input);
    c_only MPI_T_pvar_reset(pe_session: Object, handle: Object);
    c_only MPI_T_pvar_readreset(pe_session: Object, handle: Object, buf: Output);
}

// Events
functions! {
    c_only MPI_T_source_get_num(num_sources: *mut c_int);
    c_only MPI_T_source_get_info(source_index: c_int, name: *mut c_char, name_len: *mut c_int, desc: *mut c_char,
        desc_len: *mut c_int, ordering: *mut c_int, ticks_per_second: *mut Count, max_ticks: *mut Count,
        info: *mut Info);
    c_only MPI_T_source_get_timestamp(source_index: c_int, timestamp: *mut Count);
    c_only MPI_T_event_get_num(num_events: *mut c_int);
    c_only MPI_T_event_get_info(event_index: c_int, name: *mut c_char, name_len: *mut c_int,
        verbosity: *mut c_int, array_of_datatypes: *mut Datatype, array_of_displacements: *mut Aint,
        num_elements: *mut c_int, enumtype: *mut Object, info: *mut Info, desc: *mut c_char,
        desc_len: *mut c_int, bind: *mut c_int);
    c_only MPI_T_event_get_index(name: Text, event_index: *mut c_int);
    c_only MPI_T_event_handle_alloc(event_index: c_int, obj_handle: Output, info: Info,
        event_registration: *mut Object);
    c_only MPI_T_event_handle_set_info(event_registration: Object, info: Info);
    c_only MPI_T_event_handle_get_info(event_registration: Object, info_used: *mut Info);
    c_only MPI_T_event_register_callback(event_registration: Object, cb_safety: c_int, info: Info,
        user_data: Output, event_cb_function: Callback);
    c_only MPI_T_event_callback_set_info(event_registration: Object, cb_safety: c_int, info: Info);
    c_only MPI_T_event_callback_get_info(event_registration: Object, cb_safety: c_int, info_used: *mut Info);
    c_only MPI_T_event_handle_free(event_registration: Object, user_data: Output, free_cb_function: Callback);
    c_only MPI_T_event_set_dropped_handler(event_registration: Object, dropped_cb_function: Callback);
    c_only MPI_T_event_read(event_instance: Object, element_index: c_int, buffer: Output);
    c_only MPI_T_event_copy(event_instance: Object, buffer: Output);
    c_only MPI_T_event_get_timestamp(event_instance: Object, event_timestamp: *mut Count);
    c_only MPI_T_event_get_source(event_instance: Object, source_index: *mut c_int);
}

// Categories
functions! {
    c_only MPI_T_category_get_num(num_cat: *mut c_int);
    c_only MPI_T_category_get_info(cat_index: c_int, name: *mut c_char, name_len: *mut c_int, desc: *mut c_char,
        desc_len: *mut c_int, num_cvars: *mut c_int, num_pvars: *mut c_int, num_categories: *mut c_int);
    c_only MPI_T_category_get_num_events(cat_index: c_int, num_events: *mut c_int);
    c_only MPI_T_category_get_index(name: Text, cat_index: *mut c_int);
    c_only MPI_T_category_get_cvars(cat_index: c_int, len: c_int, indices: *mut c_int);
    c_only MPI_T_category_get_pvars(cat_index: c_int, len: c_int, indices: *mut c_int);
    c_only MPI_T_category_get_events(cat_index: c_int, len: c_int, indices: *mut c_int);
    c_only MPI_T_category_get_categories(cat_index: c_int, len: c_int, indices: *mut c_int);
    c_only MPI_T_category_changed(update_number: *mut c_int);
}
