//! The OpenSHMEM wrappers, under Open MPI 4 and 5.

mod job;
mod profiles;
mod traces;
