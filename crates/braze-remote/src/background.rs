//! Uploads that go on while the actions after theirs run.

use std::sync::Arc;
use std::thread::JoinHandle;

use braze_core::report;
use parking_lot::Mutex;

/// Past this many, an action does its own upload, so a slow server slows the build and memory stays bounded.
const MOST_AT_ONCE: usize = 32;

#[derive(Default)]
pub struct Background {
    running: Mutex<Vec<JoinHandle<()>>>,
}

impl Background {
    pub fn run(&self, upload: impl Fn() + Send + Sync + 'static) {
        let upload = Arc::new(upload);
        let mut running = self.running.lock();
        running.retain(|thread| !thread.is_finished());
        if running.len() < MOST_AT_ONCE {
            let shared = upload.clone();
            if let Ok(thread) = std::thread::Builder::new().spawn(move || shared()) {
                return running.push(thread);
            }
        }
        drop(running);
        upload();
    }

    pub fn wait(&self) {
        let running = std::mem::take(&mut *self.running.lock());
        for (later, thread) in (0..running.len()).rev().zip(running) {
            report::progress(format_args!("Waiting for uploads to the remote cache: {} left", later + 1));
            if let Err(panic) = thread.join() {
                std::panic::resume_unwind(panic);
            }
        }
    }
}
