//! What a compiler prints whatever it is given, such as a Python wrapper's warning about its own imports.
//!
//! Anything else from a command of the shared path sends the source to its plain command.

use parking_lot::RwLock;
use rustc_hash::FxHashSet;

use crate::machine::Ran;

#[derive(Default)]
pub struct Chatter(RwLock<FxHashSet<String>>);

/// Without the path of the sandbox, which differs between commands.
pub fn said_by(ran: &Ran) -> String {
    String::from_utf8_lossy(&ran.served.printed).replace(&*ran.root.to_string_lossy(), "")
}

impl Chatter {
    /// From a command that has preprocessed nothing.
    pub fn learn(&self, ran: &Ran) {
        self.0.write().extend(said_by(ran).lines().map(str::to_owned));
    }

    pub fn covers(&self, said: &str) -> bool {
        let known = self.0.read();
        said.lines().all(|line| known.contains(line))
    }
}
