//! The transfers that are going on: how many there may be, and what the user sees of them.

use std::time::{Duration, Instant};

use braze_core::report;
use parking_lot::{Condvar, Mutex};

const REPORT_EVERY: Duration = Duration::from_millis(200);

pub struct Transfers {
    most: usize,
    /// The number of each, oldest first.
    running: Mutex<Vec<u64>>,
    one_ended: Condvar,
}

impl Transfers {
    pub fn new(most: usize) -> Self {
        Self { most: most.max(1), running: Mutex::default(), one_ended: Condvar::new() }
    }

    /// Waits until there is room for one more.
    pub fn start<'a>(&'a self, name: &'a str) -> Transfer<'a> {
        let mut running = self.running.lock();
        self.one_ended.wait_while(&mut running, |running| running.len() >= self.most);
        let number = running.last().map_or(0, |newest| newest + 1);
        running.push(number);
        drop(running);
        let now = Instant::now();
        let transfer = Transfer { all: self, number, name, started: now, last_report: now, received: 0 };
        transfer.report("");
        transfer
    }
}

pub struct Transfer<'a> {
    all: &'a Transfers,
    number: u64,
    name: &'a str,
    started: Instant,
    last_report: Instant,
    received: u64,
}

impl Transfer<'_> {
    /// Notes `count` more bytes. The transfer began at `offset` of a file of `size` bytes.
    pub fn advance(&mut self, count: usize, offset: u64, size: Option<u64>) {
        self.received += count as u64;
        if self.last_report.elapsed() < REPORT_EVERY {
            return;
        }
        self.last_report = Instant::now();
        let done = amount((offset + self.received) as f64);
        let of_size = size.map(|size| format!(" of {}", amount(size as f64))).unwrap_or_default();
        let rate = amount(self.received as f64 / self.started.elapsed().as_secs_f64());
        self.report(&format!(": {done}{of_size}, {rate}/s"));
    }

    /// There is one line for all, so only the oldest speaks.
    fn report(&self, details: &str) {
        let running = self.all.running.lock();
        match running[..] {
            [only] if only == self.number => report::progress(format_args!("Downloading {}{details}", self.name)),
            [oldest, ref others @ ..] if oldest == self.number => {
                report::progress(format_args!("Downloading {}{details} (and {} more)", self.name, others.len()));
            }
            _ => {}
        }
    }
}

impl Drop for Transfer<'_> {
    fn drop(&mut self) {
        self.all.running.lock().retain(|number| *number != self.number);
        self.all.one_ended.notify_one();
    }
}

fn amount(bytes: f64) -> String {
    let mut scaled = bytes / 1024.0;
    for unit in ["KiB", "MiB"] {
        if scaled < 1024.0 {
            return format!("{scaled:.1} {unit}");
        }
        scaled /= 1024.0;
    }
    format!("{scaled:.2} GiB")
}
