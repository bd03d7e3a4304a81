//! Whatever goes wrong, the program prints and ends as it does without waylay, and the report is
//! exact or says what was lost.

mod arguments;
mod corruption;
mod folders;
mod kills;
#[path = "../fixtures/lab.rs"]
mod lab;
mod old_runs;
mod programs;
mod resources;
