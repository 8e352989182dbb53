//! What the C++ rules do under `--collect_code_coverage`.

use braze_analysis::Instrumentation;
use braze_analysis::providers::Providers;
use braze_core::{Depset, Result, name};

use super::CcRule;

const EXTENSIONS: &str = "c cc cpp cxx c++ C cu cl h hh hpp ipp hxx h++ inc inl tlh tli H tcc s S asm";
/// Each tool of `tool_paths`, with the variable that names it to a test.
const TOOLS: [(&str, &str); 3] =
    [("gcov", "COVERAGE_GCOV_PATH"), ("llvm-cov", "LLVM_COV"), ("llvm-profdata", "LLVM_PROFDATA")];

impl CcRule<'_> {
    /// A dependency's headers are compiled here, and so count here.
    pub(super) fn is_instrumented(&self) -> bool {
        let ctx = self.ctx;
        ctx.collects_coverage()
            && (ctx.is_instrumented(None)
                || ctx.deps("deps").chain(ctx.deps("implementation_deps")).any(|dep| ctx.is_instrumented(Some(dep))))
    }

    /// It must follow the rule's compiles.
    pub(super) fn add_instrumented_files(&self, providers: &mut Providers) -> Result<()> {
        if !self.ctx.collects_coverage() {
            return Ok(());
        }
        let actions = self.ctx.registered_actions();
        let outputs = actions.iter().flat_map(|action| &action.outputs);
        let named = |(tool, variable): (&str, &str)| Some((name(variable), self.toolchain.tool_path(tool)?));
        let environment: Vec<_> = TOOLS.into_iter().filter_map(named).collect();
        let files = &self.toolchain.files;
        let has_own_tools = environment.iter().any(|(_, path)| !path.starts_with('/'));
        providers.add(self.ctx.instrumented_files(Instrumentation {
            source_attributes: ["srcs", "hdrs", "textual_hdrs"].map(name).into(),
            dependency_attributes: ["deps", "implementation_deps", "dynamic_deps", "data"].map(name).into(),
            extensions: Some(EXTENSIONS.split(' ').map(name).collect()),
            metadata: outputs.filter(|file| file.extension() == "gcno").copied().collect(),
            tools: if has_own_tools {
                Depset::union([files.all.clone(), files.coverage.clone()])
            } else {
                Depset::empty()
            },
            environment,
        }))?;
        Ok(())
    }
}
