//! The commands and the terminal.

mod building;
mod command_log;
mod commands;
mod events;
mod exit;
mod install;
mod stdout;
mod terminal;
mod wrapper;

use std::ffi::OsString;
use std::panic::{self, PanicHookInfo};
use std::path::PathBuf;

use braze_core::{error, report};

use crate::exit::Exit;

/// The rules that are written in Rust, beyond the general ones of `braze-analysis`.
const LANGUAGES: braze_analysis::Languages = &[&braze_cc_rules::Cc, &braze_query::GenQuery, &braze_docs::DocExtract];

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    panic::set_hook(Box::new(report_bug));
    let arguments: Vec<OsString> = std::env::args_os().skip(1).collect();
    let exit =
        match panic::catch_unwind(|| wrapper::hand_over(&arguments).and_then(|()| commands::dispatch(&arguments))) {
            Ok(Ok(exit)) => exit,
            Ok(Err(failure)) => {
                events::note_error(&failure.error);
                report::error(failure.error);
                failure.exit
            }
            Err(_) => Exit::Internal,
        };
    let exit = events::finish(exit);
    // Threads may still be working ahead, and nothing that they hold needs to be freed.
    std::process::exit(exit as i32)
}

/// Whether braze was started through a link of this name.
fn invoked_as(name: &str) -> bool {
    std::env::args_os().next().is_some_and(|program| PathBuf::from(program).ends_with(name))
}

fn report_bug(panic: &PanicHookInfo<'_>) {
    let place = panic.location().map_or(String::new(), |place| format!(" at {}:{}", place.file(), place.line()));
    let mut message = format!("internal error{place}: {}", panic.payload_as_str().unwrap_or("no message"));
    let backtrace = std::backtrace::Backtrace::capture();
    if backtrace.status() == std::backtrace::BacktraceStatus::Captured {
        message = format!("{message}\n{backtrace}");
    }
    let bug = error!("{message}").with_hint("this is a bug in braze; please report it with the command that you ran");
    // Not through the report's sink, whose lock the panicking thread may hold.
    terminal::to_stderr(format!("ERROR: {bug}\n").as_bytes());
}
