//! `--fast_compile`: takes stale C++ compiles aside, lets them share work, and hands them back to the executor.
//!
//! A compile waits for the rest of its wave, so that what is shared never depends on timing. Then it goes through
//! these `stages`, meeting the others after each, and may leave for its plain command at any of them:
//!
//! 1. Every source is preprocessed (`scan`). Tools' copies of sources are paired with the targets', and the rest grouped.
//! 2. Each group's header is preprocessed, and then each source behind it. Those that have changed are offered
//!    another (`rounds`).
//! 3. The header is precompiled, and each compile gets a `shortcut`, which the executor tries before the plain command.
//!
//! None of this is an action. It is in no key, and its files are gone when the build ends.

mod aside;
mod chatter;
mod precompiled;
mod rounds;
mod scan;
mod shortcut;
mod stages;
mod waves;

use std::fmt;
use std::sync::Arc;

use braze_core::{Name, files};
use braze_graph::{Action, Spawn, Workload};
use braze_options::FastCompile;
use braze_precompile::{Catalogue, Compile, Difference};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use self::aside::{Aside, SCRATCH};
pub use self::chatter::{Chatter, said_by};
use self::scan::Scan;
pub use self::shortcut::Shortcut;
pub use self::stages::Stage;
use self::waves::Waves;
use crate::executor::{Executor, Task};
use crate::graph::{Graph, NodeId};
use crate::schedule::Priority;
use crate::{Event, is_unheard};

const CPP_EXTENSIONS: [&str; 5] = ["cc", "cpp", "cxx", "c++", "C"];

/// What became of a C++ compile that ran here.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// With the header's name, and whether `--fast_compile=verify` has held it against the plain command.
    Header {
        header: Name,
        is_verified: bool,
    },
    /// It is for a tool, and took the object of the same source's compile for the target.
    Object,
    Plain(Unshared),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unshared {
    /// No other compiles have its flags and enough of its headers.
    Alone,
    /// With the reason.
    Unfit(String),
    Changed(Difference),
    /// A command of the shared path has failed or printed something; this is its first line.
    Refused(String),
    /// `--fast_compile=verify` found this part of the object to differ.
    Unequal(String),
}

impl fmt::Display for Unshared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Alone => f.write_str("too few sources have its flags and headers"),
            Self::Unfit(reason) => f.write_str(reason),
            Self::Changed(difference) => difference.fmt(f),
            Self::Refused(line) => write!(f, "the compiler said: {line}"),
            Self::Unequal(part) => write!(f, "{part} differed from the plain compile's"),
        }
    }
}

/// Work for the scheduler.
pub enum Turn<'a> {
    Command(Box<Task<'a>>),
    Stage(Box<Member<'a>>, Stage<'a>),
}

/// Turns that the scheduler has yet to take.
pub type Released<'a> = Mutex<Vec<(NodeId, Priority, Turn<'a>)>>;

/// A compile that has been taken aside.
pub struct Member<'a> {
    node: NodeId,
    pub task: Box<Task<'a>>,
    compile: Arc<Compile>,
    scan: Option<Scan>,
    /// The headers that it has been tried behind.
    offers: Vec<Name>,
    /// Why the last would not do.
    rejection: Option<Difference>,
    /// Whether a header that it had accepted was given up.
    is_orphan: bool,
    /// Files that it must read for itself.
    unshared: Vec<Name>,
    /// The tools' compiles that wait for its object.
    twins: Vec<Member<'a>>,
}

pub struct FastCompiles<'a> {
    mode: FastCompile,
    executor: &'a Executor<'a>,
    aside: Aside<'a>,
    waves: Waves<Member<'a>>,
    catalogue: Catalogue,
    /// By the node of the compile for the target.
    waiting_twins: Mutex<FxHashMap<NodeId, Vec<Member<'a>>>>,
    released: &'a Released<'a>,
}

/// The source, if `action` compiles C++, or checks a header of it, and lists the headers that it reads.
pub fn cpp_source(action: &Action, spawn: &Spawn) -> Option<Name> {
    let source = action.inputs.any_element()?;
    let is_compile = spawn.workload == Workload::Compile && spawn.header_scan.is_some();
    let is_cpp = CPP_EXTENSIONS.contains(&source.extension()) || action.outputs.first()?.extension() == "processed";
    (is_compile && is_cpp).then(|| source.path())
}

impl<'a> FastCompiles<'a> {
    pub fn new(mode: FastCompile, executor: &'a Executor<'a>, graph: &Graph, released: &'a Released<'a>) -> Self {
        Self {
            mode,
            executor,
            aside: Aside { executor },
            waves: Waves::new(graph),
            catalogue: Catalogue::default(),
            waiting_twins: Mutex::default(),
            released,
        }
    }

    /// For a task that is to run on this machine. Gives it back unless it is taken aside.
    pub fn admit(&self, node: NodeId, task: Box<Task<'a>>) -> Option<Box<Task<'a>>> {
        if !self.waves.awaits(node) {
            return Some(task);
        }
        match self.read_command(&task) {
            Ok(compile) => {
                let member = Member {
                    node,
                    task,
                    compile: Arc::new(compile),
                    scan: None,
                    offers: Vec::new(),
                    rejection: None,
                    is_orphan: false,
                    unshared: Vec::new(),
                    twins: Vec::new(),
                };
                self.start(self.waves.arrive(node, Some(member)));
                None
            }
            Err(reason) => {
                self.tell(task.action, Unshared::Unfit(reason));
                self.start(self.waves.arrive(node, None));
                Some(task)
            }
        }
    }

    fn read_command(&self, task: &Task) -> Result<Compile, String> {
        let Task { action, spawn, .. } = *task;
        // It is likely to fail again, and the user is waiting to see that.
        if self.executor.records.last_run(action).is_some_and(|last| last.failed) {
            return Err("it failed last time".to_owned());
        }
        if let Some(other) = action.outputs[1..].iter().find(|output| !matches!(output.extension(), "d" | "dwo")) {
            return Err(format!("it also writes a .{} file", other.extension()));
        }
        let words = spawn.command.all_words(self.executor.records.inputs.files).map_err(|error| error.to_string())?;
        let mut compile = Compile::parse(words, &cpp_source(action, spawn).unwrap_or_default())?;
        compile.is_unheard = is_unheard(action, self.executor.options.output_filter.as_ref());
        Ok(compile)
    }

    /// For every node that is done or has failed. `said` is what it printed, if it ran and succeeded.
    pub fn ended(&self, node: NodeId, said: Option<&str>) {
        if self.waves.awaits(node) {
            self.start(self.waves.arrive(node, None));
        }
        let is_clean = said.is_some_and(|said| self.executor.chatter.covers(said));
        let twins = self.waiting_twins.lock().remove(&node);
        for twin in twins.into_iter().flatten() {
            match self.executor.records.inputs.graph.action(node) {
                Some(target) if is_clean => self.hand_back_with_object(twin, target),
                _ => self.hand_back(twin, Unshared::Unfit("the same source had warnings or errors".to_owned())),
            }
        }
    }

    /// For when the build is idle: whatever a wave still waits for then lies behind a failure.
    pub fn stop_waiting(&self) {
        self.start(self.waves.give_up_waiting());
    }

    pub fn finish(&self) {
        // The next build tries again.
        drop(files::remove(&self.executor.records.inputs.files.root.join(SCRATCH)));
    }

    fn tell(&self, action: &Arc<Action>, reason: Unshared) {
        self.executor.events.on(Event::Compiled(action, &Sharing::Plain(reason)));
    }

    /// For its plain command.
    fn hand_back(&self, member: Member<'a>, reason: Unshared) {
        let rejection = member.rejection.filter(|_| reason == Unshared::Alone);
        self.tell(member.task.action, rejection.map_or(reason, Unshared::Changed));
        self.release_command(member);
    }

    fn release_command(&self, member: Member<'a>) {
        let Member { node, task, twins, .. } = member;
        if !twins.is_empty() {
            self.waiting_twins.lock().insert(node, twins);
        }
        self.released.lock().push((node, task.priority, Turn::Command(task)));
    }

    fn release_stage(&self, member: Member<'a>, priority: Priority, stage: Stage<'a>) {
        self.released.lock().push((member.node, priority, Turn::Stage(Box::new(member), stage)));
    }
}
