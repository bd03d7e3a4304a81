//! The counter behind [`clock::CYCLES`](crate::layout::clock::CYCLES), which recorders and live
//! readers share. It is read with no fence: one would double the cost of a call.

/// The kernel's name for the counter. It can be trusted across cores if the kernel itself uses it.
pub const CLOCK_SOURCE: &str = if cfg!(target_arch = "x86_64") { "tsc" } else { "arch_sys_counter" };

/// The counter now.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn read() -> u64 {
    // SAFETY: every x86-64 processor has the instruction.
    unsafe { std::arch::x86_64::_rdtsc() }
}

/// The counter now.
#[cfg(target_arch = "aarch64")]
#[inline(always)]
pub fn read() -> u64 {
    let ticks;
    // SAFETY: Linux lets programs read the virtual counter.
    unsafe { std::arch::asm!("mrs {}, cntvct_el0", out(reg) ticks, options(nostack, preserves_flags)) };
    ticks
}
