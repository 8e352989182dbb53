//! Where events go: files in three formats, and a service.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use braze_core::{Error, Result, error, report};
use braze_options::{Invocation, UploadMode, flag};
use braze_query::message::Message;
use braze_remote::{EventService, Identity, Queued};

use crate::exit::{Exit, Failure, Outcome};

/// Marks a copy of the command that only uploads what it reads, and may outlive the build.
const DETACHED: &str = "BRAZE_EVENT_UPLOADER";
/// In the output base: what that copy has to say.
const UPLOAD_LOG: &str = "event-upload.log";

type Encode = fn(&Message) -> Vec<u8>;

struct EventFile {
    path: PathBuf,
    encode: Encode,
    /// The first failure, after which nothing more is written.
    file: io::Result<File>,
}

struct Upload {
    queue: Sender<Queued>,
    outcome: Receiver<Result<()>>,
}

pub struct Sinks {
    files: Vec<EventFile>,
    upload: Option<Upload>,
}

impl Sinks {
    pub fn open(invocation: &Invocation) -> Outcome<Self> {
        let formats: [(_, Encode); 3] = [
            (flag::BUILD_EVENT_JSON_FILE, |event| [&event.to_json(false), &b"\n"[..]].concat()),
            (flag::BUILD_EVENT_TEXT_FILE, |event| [&b"event {\n"[..], &event.to_text(), b"}\n\n"].concat()),
            (flag::BUILD_EVENT_BINARY_FILE, Message::to_delimited),
        ];
        let mut files = Vec::new();
        for (handle, encode) in formats {
            let Some(path) = invocation.workspace_path_flag(handle) else { continue };
            // In place, since a reader may have it open already, or it may be a pipe.
            let file = File::create(&path).map_err(|cause| {
                let error = Error::io("write", &path, &cause).with_hint("name a file in a folder that exists");
                Failure::environment(invocation.flags.blame(handle, error))
            })?;
            files.push(EventFile { path, encode, file: Ok(file) });
        }
        let Some(service) = EventService::new(invocation).map_err(Failure::usage)? else {
            return Ok(Self { files, upload: None });
        };
        let upload = match invocation.flags[flag::BES_UPLOAD_MODE] {
            UploadMode::Wait => Upload::start(move |events| service.publish(events)),
            UploadMode::NoWait | UploadMode::Async => Upload::detach(invocation),
        };
        Ok(Self { files, upload: upload.inspect_err(|error| report::warning(error)).ok() })
    }

    /// Each event is in the files at once, for readers that follow them.
    pub fn write(&mut self, event: &Message) {
        for sink in &mut self.files {
            if let Ok(file) = &mut sink.file
                && let Err(cause) = file.write_all(&(sink.encode)(event))
            {
                sink.file = Err(cause);
            }
        }
        if let Some(upload) = &self.upload {
            // An upload that has given up says so at the end.
            drop(upload.queue.send(Queued::Event(event.to_wire())));
        }
    }

    /// Says whether the files are whole. A service that fails only earns a warning. A `timeout` of zero is none.
    pub fn finish(self, exit: Exit, timeout: Duration) -> bool {
        let mut is_written = true;
        for EventFile { path, file, .. } in self.files {
            if let Err(cause) = file {
                report::error(Error::io("write the build's events to", &path, &cause));
                is_written = false;
            }
        }
        if let Some(Upload { queue, outcome }) = self.upload {
            drop(queue.send(Queued::End(exit as i32)));
            let late = || Err(error!("The build event service has not taken all events within --bes_timeout"));
            let waited = outcome.recv_timeout(if timeout.is_zero() { Duration::MAX } else { timeout });
            if let Err(error) = waited.unwrap_or_else(|_| late()) {
                report::warning(error.with_hint("the build's own result stands"));
            }
        }
        is_written
    }
}

impl Upload {
    fn start(work: impl FnOnce(Receiver<Queued>) -> Result<()> + Send + 'static) -> Result<Self> {
        let (queue, events) = mpsc::channel();
        let (done, outcome) = mpsc::channel();
        let started = std::thread::Builder::new().spawn(move || drop(done.send(work(events))));
        started.map_err(|cause| error!("Cannot start to send the build's events: {cause}"))?;
        Ok(Self { queue, outcome })
    }

    /// With no server to go on after the command, a second process does. It must not be ended with this one.
    fn detach(invocation: &Invocation) -> Result<Self> {
        let failed = |cause: io::Error| error!("Cannot hand the build's events to a process of their own: {cause}");
        let identity = Identity::of(&invocation.flags)?;
        fs::create_dir_all(&invocation.output_base).map_err(failed)?;
        let log = File::create(invocation.output_base.join(UPLOAD_LOG)).map_err(failed)?;
        let mut command = std::process::Command::new(std::env::current_exe().map_err(failed)?);
        command.args(std::env::args_os().skip(1)).env(DETACHED, format!("{} {}", identity.invocation, identity.build));
        command.env("BAZELISK_SKIP_WRAPPER", "true").process_group(0);
        let child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(log).spawn().map_err(failed)?;
        let mut pipe = child.stdin.expect("it was asked for");
        Self::start(move |events| {
            for queued in events {
                let (tag, bytes) = match &queued {
                    Queued::Event(bytes) => (bytes.len() as i32, &bytes[..]),
                    Queued::End(code) => (-1 - code, &[][..]),
                };
                pipe.write_all(&[&tag.to_le_bytes(), bytes].concat()).map_err(failed)?;
                if tag < 0 {
                    break;
                }
            }
            Ok(())
        })
    }
}

/// In the process that [`Upload::detach`] has started, uploads standard input. Anywhere else it gives `None`.
pub fn serve_detached_upload(invocation: &Invocation) -> Option<Outcome> {
    let ids = std::env::var(DETACHED).ok()?;
    let (invocation_id, build_id) = ids.split_once(' ')?;
    let mut invocation = invocation.clone();
    invocation.flags.set(flag::INVOCATION_ID, Some(invocation_id.to_owned()));
    invocation.flags.set(flag::BUILD_REQUEST_ID, Some(build_id.to_owned()));
    let serve = || {
        let Some(service) = EventService::new(&invocation)? else { return Ok(()) };
        let Upload { queue, outcome } = Upload::start(move |events| service.publish(events))?;
        let mut input = BufReader::new(io::stdin());
        // It reads on after a failure, or the build would wait for room in the pipe.
        while let Ok(queued) = read_queued(&mut input) {
            drop(queue.send(queued));
        }
        drop(queue);
        outcome.recv().unwrap_or(Ok(()))
    };
    Some(serve().map(|()| Exit::Success).map_err(Failure::from))
}

/// An event follows its length. A negative number stands for the exit code.
fn read_queued(input: &mut impl Read) -> io::Result<Queued> {
    let mut tag = [0; 4];
    input.read_exact(&mut tag)?;
    let tag = i32::from_le_bytes(tag);
    let Ok(length) = usize::try_from(tag) else { return Ok(Queued::End(-1 - tag)) };
    let mut bytes = vec![0; length];
    input.read_exact(&mut bytes)?;
    Ok(Queued::Event(bytes))
}
