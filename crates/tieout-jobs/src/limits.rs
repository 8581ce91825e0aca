//! What happens when the process meets a limit of the system's. Only a front end should call this.

#![allow(unsafe_code)]

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use libc::c_int;

/// Rust has said how many bytes it could not have, or that a stack is full.
const ABORTED: &str = "error: tieout ran out of memory, or could not go on for the reason above
help: give it more memory, or lower --memory-limit or --threads
";

/// So many seconds are allowed for tidying up, which may itself lack memory or wait for a lock.
const PATIENCE: u32 = 2;

/// Makes a file that outgrows `ulimit -f` an error like that of a full disk, and a lack of memory an exit with status 2.
pub fn fail_cleanly_at_limits() {
    // Unlike a signal that is ignored, one that is handled is not passed on to jobs.
    extern "C" fn nothing(_: c_int) {}
    handle(libc::SIGXFSZ, nothing);
    handle(libc::SIGABRT, aborted);
}

/// Runs in the thread that called `abort`, so it interrupts no allocator.
extern "C" fn aborted(_: c_int) {
    static BEGUN: AtomicBool = AtomicBool::new(false);
    if BEGUN.swap(true, Relaxed) {
        loop {
            // SAFETY: it takes nothing, and touches no memory.
            unsafe { libc::pause() };
        }
    }
    handle(libc::SIGALRM, leave);
    // SAFETY: the pointer and the length are those of one constant.
    unsafe {
        libc::alarm(PATIENCE);
        libc::write(libc::STDERR_FILENO, ABORTED.as_ptr().cast(), ABORTED.len());
    }
    crate::interrupt::tidy_up();
    leave(0);
}

extern "C" fn leave(_: c_int) {
    signal_hook::low_level::exit(2)
}

fn handle(signal: c_int, handler: extern "C" fn(c_int)) {
    // SAFETY: the handler has the type that `signal` calls, and lives as long as the process.
    unsafe { libc::signal(signal, handler as libc::sighandler_t) };
}

/// Whether the process was started with `signal` ignored.
pub(crate) fn is_ignored(signal: c_int) -> bool {
    // SAFETY: zeros are a valid `sigaction`, and without a new action the call only fills that in.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
