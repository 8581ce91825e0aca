//! The `tieout` program.

use std::process::ExitCode;

/// Huge pages and quick reuse of freed blocks take about a third off a large diff.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    tieout_cli::main(&Vec::from_iter(std::env::args_os())).into()
}
