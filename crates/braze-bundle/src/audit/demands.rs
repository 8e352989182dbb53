//! What a library asks of the process that opens it, and `dlopen` may refuse.

use super::report::Severity::{Error, Warning};
use super::report::{Finding, Kind};
use super::scene::Scene;
use crate::names::list;

/// What glibc keeps free, in each thread's block of variables, for all libraries that are opened later.
const STATIC_TLS_SURPLUS: u64 = 1664;
/// From this version on, `dlopen` does not make the stacks executable.
const FIRST_WITH_FIXED_STACKS: &str = "GLIBC_2.41";

impl Scene<'_> {
    pub fn dlopen_findings(&self) -> Vec<Finding> {
        if self.entry_object().is_program() {
            return Vec::new();
        }
        self.bundled().filter_map(|index| self.executable_stack(index)).chain(self.static_tls()).collect()
    }

    fn static_tls(&self) -> Option<Finding> {
        let size = |index: usize| self.process.files[index].object.elf().static_tls_size();
        let users: Vec<_> = self.bundled().filter(|&index| size(index) > 0).collect();
        let total = users.iter().map(|&index| size(index)).fold(0, u64::saturating_add);
        if total <= STATIC_TLS_SURPLUS {
            return None;
        }
        let names: Vec<_> = users.into_iter().map(|index| self.name(index)).collect();
        let summary = format!(
            "cannot be opened with dlopen: the static TLS of {} takes {total} bytes, and glibc has {STATIC_TLS_SURPLUS} to spare",
            list(&names)
        );
        // A library with a versioned SONAME, such as jemalloc, may well be meant only for linking.
        let is_for_linking =
            self.entry_object().soname.as_ref().is_some_and(|name| name.contains(".so.")) && !self.is_plugin();
        let severity = if is_for_linking { Warning } else { Error };
        let finding = Finding::new(severity, Kind::StaticTls, &self.name(self.entry), summary);
        Some(finding.about(&names).fix("compile with -ftls-model=global-dynamic, or link the program against it"))
    }

    fn executable_stack(&self, index: usize) -> Option<Finding> {
        let object = &self.process.files[index].object;
        if !object.elf().needs_executable_stack() {
            return None;
        }
        let libc = self.process.system.library("libc.so.6", object.machine);
        let is_refused = libc.is_some_and(|(_, libc)| libc.defined_versions().any(|it| it == FIRST_WITH_FIXED_STACKS));
        let summary = "asks for an executable stack, which dlopen refuses from glibc 2.41 on".to_owned();
        let file = self.name(index);
        let finding = Finding::new(if is_refused { Error } else { Warning }, Kind::ExecutableStack, &file, summary);
        Some(finding.fix(format!("unless it runs code there: {}", self.patchelf(index, &["--clear-execstack"]))))
    }
}
