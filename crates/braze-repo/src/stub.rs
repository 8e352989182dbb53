//! The values that are loaded from a stubbed repository.

use std::sync::Arc;

use braze_core::{Label, Name, Result, name};
use braze_starlark::{Args, BinaryOp, FileInfo, Module, Object, Printer, ProviderDef, Thread, Value};

use crate::Repositories;
use crate::workspace::WorkspaceRun;

/// A .bzl file that has every symbol.
pub fn module(repos: &'static Repositories, file: Label) -> Module {
    let info = FileInfo { path: name(&file.to_string()), label: file, mapping: Default::default() };
    Module::with_any_symbol(info, move |symbol| {
        if symbol.ends_with("Info") {
            Box::leak(Box::new(ProviderDef::record(symbol.as_str()))).id().into()
        } else {
            Stub { repos, label: file.sibling(symbol) }.into()
        }
    })
}

/// It can be called, indexed and asked for any field, and as a collection is empty.
#[derive(Clone, Copy)]
struct Stub {
    repos: &'static Repositories,
    label: Label,
}

impl Stub {
    /// The code goes on with a made-up answer, so nobody is told that this stub will do.
    fn pretend<T>(&self, answer: T) -> T {
        self.repos.stand_ins.note_need(self.label.repo);
        answer
    }

    fn call_in_workspace(&self, declared: Option<Name>, arguments: &[Value]) {
        let stand_ins = &self.repos.stand_ins;
        stand_ins.note_workspace_call(self.label.repo);
        for argument in arguments.iter().filter_map(Value::downcast::<Self>) {
            stand_ins.note_dependency(self.label.repo, argument.label.repo);
        }
        if let Some(repo) = declared.filter(|repo| !self.repos.workspace.lock().has(*repo)) {
            stand_ins.add_stub(repo);
            stand_ins.note_dependency(repo, self.label.repo);
        }
    }
}

impl Object for Stub {
    fn type_name(&self) -> &'static str {
        "stub"
    }

    fn get_attr(&self, _: Name) -> Result<Option<Value>> {
        Ok(Some((*self).into()))
    }

    fn is_callable(&self) -> bool {
        true
    }

    /// Given a name, it declares a target that cannot be built, or another stub.
    fn call(self: Arc<Self>, thread: &mut Thread, mut args: Args) -> Result<Value> {
        let declared = args.named_raw("name").and_then(|given| given.as_str().map(name));
        if thread.context::<WorkspaceRun>().is_some() {
            let mut arguments = args.rest().to_vec();
            arguments.extend(args.into_kwargs()?.into_iter().map(|(_, value)| value));
            self.call_in_workspace(declared, &arguments);
        } else if let Some(target) = declared {
            braze_load::declare_stubbed_target(thread, target, self.label)?;
        } else if !braze_load::runs_top_level_of_bzl(thread) {
            self.pretend(());
        }
        Ok((*self).into())
    }

    fn index(&self, _: &Thread, _: &Value) -> Result<Value> {
        Ok((*self).into())
    }

    fn contains(&self, _: &Thread, _: &Value) -> Result<bool> {
        Ok(self.pretend(false))
    }

    fn iterate(&self) -> Option<Vec<Value>> {
        Some(self.pretend(Vec::new()))
    }

    fn truth(&self) -> bool {
        self.pretend(false)
    }

    fn binary(&self, _: BinaryOp, other: &Value, _: bool) -> Result<Option<Value>> {
        Ok(Some(self.pretend(other.clone())))
    }

    fn write_repr(&self, out: &mut Printer) {
        out.format(format_args!("<stub {}>", self.label));
    }
}
