//! Names a fetch or an extension in the progress line for as long as it runs.

use braze_core::report;
use parking_lot::Mutex;

/// Oldest first.
static RUNNING: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub struct Activity(String);

impl Activity {
    pub fn start(text: String) -> Self {
        let mut running = RUNNING.lock();
        report::progress(&text);
        running.push(text.clone());
        Self(text)
    }
}

impl Drop for Activity {
    fn drop(&mut self) {
        let mut running = RUNNING.lock();
        running.retain(|text| *text != self.0);
        report::progress(running.last().map_or("Analyzing", String::as_str));
    }
}
