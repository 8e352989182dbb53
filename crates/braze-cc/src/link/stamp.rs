//! Linkstamps: sources that are compiled for each program, with facts about the build defined as macros.

use braze_core::{Artifact, ArtifactKind, Depset, Result, name, paths};
use braze_graph::CommandLine;
use rustc_hash::FxHashSet;

use super::LinkRequest;
use super::items::Item;
use super::solib::label_text;
use crate::builder::inputs_of;
use crate::files::{FileKind, without_extension};
use crate::{BuildInfo, Builder, CompilationContext, CompileVariables, Linkstamp, action_names};

pub struct LinkstampCompile {
    pub source: Artifact,
    pub object: Artifact,
    pub headers: Depset<Artifact>,
    /// The other inputs of the link.
    pub linked: Depset<Artifact>,
    /// The label of the program, and its path.
    pub target: String,
    pub program: String,
    /// Whether the facts are real.
    pub stamp: bool,
    pub pic: bool,
}

impl Builder<'_> {
    /// Returns the objects. Each is rebuilt whenever `linked` changes, so that its time is that of the link.
    pub(super) fn compile_linkstamps(
        self,
        output: Artifact,
        linked: &[Item],
        request: &LinkRequest<'_>,
    ) -> Result<Vec<Artifact>> {
        let mut stamps: Vec<&Linkstamp> = request.deps.iter().flat_map(|input| &input.linkstamps).collect();
        let mut seen = FxHashSet::default();
        stamps.retain(|stamp| seen.insert(stamp.source));
        if stamps.is_empty() {
            return Ok(Vec::new());
        }
        let folder = paths::join(paths::dirname(output.root_relative()), &format!("_objs/{}", output.basename()));
        let linked: Depset<Artifact> = linked.iter().flat_map(Item::files).copied().collect();
        let mut objects = Vec::new();
        for stamp in stamps {
            let path = format!("{folder}/{}.o", without_extension(stamp.source.root_relative()));
            let object = self.actions.declare(&path, ArtifactKind::File);
            self.compile_linkstamp(LinkstampCompile {
                source: stamp.source,
                object,
                headers: stamp.headers.clone(),
                linked: linked.clone(),
                target: label_text(self.actions.label(), self.toolchain.options.dialect),
                program: output.to_string(),
                stamp: request.stamp,
                pic: self.toolchain.options.force_pic || self.uses_pic_for(request.kind),
            })?;
            objects.push(object);
        }
        Ok(objects)
    }

    pub fn compile_linkstamp(self, compile: LinkstampCompile) -> Result<()> {
        let BuildInfo { stamped, redacted } = &self.toolchain.files.build_info;
        let facts = if compile.stamp { stamped } else { redacted };
        let mut variables = self.linkstamp_variables(&compile).build(self.toolchain);
        variables.set(name!("includes"), facts.iter().map(|header| header.path()).collect::<Vec<_>>());
        let action = name!(action_names::LINKSTAMP_COMPILE);
        let words = self.features.command(action, &variables)?;
        let spawn = self.spawn(action, CommandLine::from_words(words), || Ok(variables))?;
        let facts = facts.iter().copied().collect();
        let inputs = inputs_of(
            vec![compile.source],
            [&compile.headers, &compile.linked, &facts, &self.toolchain.files.compiler],
        );
        self.run(name!("CppLinkstampCompile"), name!("Compiling %{input}"), inputs, vec![compile.object], spawn)
    }

    fn linkstamp_variables(self, compile: &LinkstampCompile) -> CompileVariables {
        let defines = [
            format!("GPLATFORM=\"{}\"", self.toolchain.config.identifier),
            format!("BUILD_COVERAGE_ENABLED={}", u8::from(!self.toolchain.options.coverage_features.is_empty())),
            format!("G3_TARGET_NAME=\"{}\"", compile.target),
            format!("G3_BUILD_TARGET=\"{}\"", compile.program),
        ];
        CompileVariables {
            source_file: Some(compile.source.path()),
            output_file: Some(compile.object.path()),
            flags: self.toolchain.options.flags_for(FileKind::of(compile.source)),
            context: CompilationContext {
                includes: Depset::single(name!(".")),
                defines: defines.iter().map(|define| name(define)).collect(),
                ..CompilationContext::default()
            },
            pic: compile.pic,
        }
    }
}
