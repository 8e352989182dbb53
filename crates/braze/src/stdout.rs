//! Standard output, which carries only data.

use std::io::{self, BufWriter, ErrorKind, StdoutLock, Write};

use braze_core::{Error, error};

use crate::command_log;
use crate::exit::{Exit, Failure, Outcome};

pub fn print(text: &str) -> Outcome {
    write(|out| out.write_all(text.as_bytes()))
}

/// A reader that leaves early, as `head` does, is no error. An [`Error`] inside an I/O error is `produce`'s own.
pub fn write(produce: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Outcome {
    let mut out = BufWriter::with_capacity(64 << 10, Logged(io::stdout().lock()));
    match produce(&mut out).and_then(|()| out.flush()) {
        Err(cause) if cause.kind() != ErrorKind::BrokenPipe => {
            let unwritable = |cause| Failure::environment(error!("cannot write to standard output: {cause}"));
            Err(cause.downcast::<Error>().map_or_else(unwritable, Failure::from))
        }
        _ => Ok(Exit::Success),
    }
}

struct Logged(StdoutLock<'static>);

impl Write for Logged {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.0.write(bytes)?;
        command_log::note(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}
