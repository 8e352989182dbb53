//! `inputs()`, `outputs()` and `mnemonic()`.

use braze_core::{Artifact, Depset, Pattern, Result, error};
use braze_graph::Action;
use rustc_hash::FxHashSet;

use crate::syntax::{Expr, Function};

#[derive(Clone)]
pub struct Filter {
    function: Function,
    pattern: Pattern,
    /// The depsets known to hold no match. Actions share most of their inputs.
    without_match: FxHashSet<usize>,
}

impl Filter {
    pub const FUNCTIONS: [Function; 3] = [Function::Inputs, Function::Outputs, Function::Mnemonic];

    /// The filters around the rest of an expression, which is the only place for them.
    pub fn around(mut expr: &Expr) -> Result<Vec<Self>> {
        let mut filters = Vec::new();
        while let Expr::Call(call) = expr
            && Self::FUNCTIONS.contains(&call.function)
        {
            let pattern = Pattern::whole(&call.words[0])?;
            filters.push(Self { function: call.function, pattern, without_match: FxHashSet::default() });
            expr = &call.sets[0];
        }
        match expr.functions().find(|function| Self::FUNCTIONS.contains(function)) {
            Some(inner) => Err(error!("{}() gives actions, which nothing that takes targets can use", inner.name())
                .with_hint("put it around the whole expression")),
            None => Ok(filters),
        }
    }

    pub fn accepts(&mut self, action: &Action) -> Result<bool> {
        match self.function {
            Function::Mnemonic => self.pattern.matches(&action.mnemonic),
            Function::Outputs => self.any_matches(&action.outputs),
            _ => self.holds_match(&action.inputs),
        }
    }

    fn any_matches(&self, files: &[Artifact]) -> Result<bool> {
        for file in files {
            if self.pattern.matches(&file.path())? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn holds_match(&mut self, files: &Depset<Artifact>) -> Result<bool> {
        let mut seen = FxHashSet::default();
        let mut pending = vec![files];
        while let Some(set) = pending.pop() {
            if !self.without_match.contains(&set.id()) && seen.insert(set.id()) {
                if self.any_matches(set.direct())? {
                    return Ok(true);
                }
                pending.extend(set.children());
            }
        }
        self.without_match.extend(seen);
        Ok(false)
    }
}
