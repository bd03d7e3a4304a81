//! CUPTI serves one tool. A program that uses it itself comes first, as without us.

use std::ffi::c_int;

use crate::types::Handle;

/// Declares the functions that a user of CUPTI may begin with. Our own calls do not come here.
macro_rules! claims {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {
        #[waylay::intercept(lib = "libcupti")]
        unsafe extern "C" {$(
            #[intercept(instead = {
                super::give_way();
                call.real()($($argument),*)
            })]
            fn $name($($argument: $type),*) -> c_int;
        )*}

        $(check_signature!($name($($type),*));)*
    };
}

claims! {
    cuptiSubscribe(subscriber: Handle, callback: Handle, data: Handle);
    cuptiSubscribe_v2(subscriber: Handle, callback: Handle, data: Handle, parameters: Handle);
    cuptiActivityRegisterCallbacks(give_buffer: Handle, take_buffer: Handle);
    cuptiActivityRegisterTimestampCallback(clock: Handle);
    cuptiActivityEnable(kind: c_int);
    cuptiActivityEnableAndDump(kind: c_int);
    cuptiActivityEnableContext(context: Handle, kind: c_int);
}
