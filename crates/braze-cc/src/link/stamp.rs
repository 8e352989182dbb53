//! Linkstamps: sources that are compiled for each program, with facts about the build defined as macros.

use braze_core::{Artifact, ArtifactKind, Depset, Result, name, paths};
use braze_graph::CommandLine;

use super::LinkRequest;
use super::items::Item;
use crate::builder::inputs_of;
use crate::files::{FileKind, without_extension};
use crate::{BuildInfo, Builder, CompilationContext, CompileVariables, Linkstamp, action_names};

impl Builder<'_> {
    /// Returns the objects. Each is rebuilt whenever `linked` changes, so that its time is that of the link.
    pub(super) fn compile_linkstamps(
        self,
        output: Artifact,
        linked: &[Item],
        request: &LinkRequest<'_>,
    ) -> Result<Vec<Artifact>> {
        let mut stamps: Vec<&Linkstamp> = Vec::new();
        for stamp in request.deps.iter().flat_map(|input| &input.linkstamps) {
            stamps.extend((!stamps.iter().any(|known| known.source == stamp.source)).then_some(stamp));
        }
        if stamps.is_empty() {
            return Ok(Vec::new());
        }
        let folder = paths::join(paths::dirname(output.root_relative()), &format!("_objs/{}", output.basename()));
        let BuildInfo { stamped, redacted } = &self.toolchain.files.build_info;
        let facts = if request.stamp { stamped } else { redacted };
        let common = linked.iter().flat_map(Item::files).chain(facts).copied().collect();
        let pic = self.toolchain.options.force_pic || self.uses_pic_for(request.kind);
        let compile = |stamp: &Linkstamp| {
            let path = format!("{folder}/{}.o", without_extension(stamp.source.root_relative()));
            let object = self.actions.declare(&path, ArtifactKind::File);
            let mut variables = self.linkstamp_variables(stamp.source, object, output, pic).build(self.toolchain);
            variables.set(name!("includes"), facts.iter().map(|header| header.path()).collect::<Vec<_>>());
            let action = name!(action_names::LINKSTAMP_COMPILE);
            let words = [vec![self.features.tool(action)?.to_string()], self.features.arguments(action, &variables)?];
            let spawn = self.spawn(action, CommandLine::from_words(words.concat()), || variables)?;
            let inputs = inputs_of(vec![stamp.source], [&stamp.headers, &common, &self.toolchain.files.compiler]);
            self.run(name!("CppLinkstampCompile"), name!("Compiling %{input}"), inputs, vec![object], spawn)?;
            Ok(object)
        };
        stamps.into_iter().map(compile).collect()
    }

    fn linkstamp_variables(self, source: Artifact, object: Artifact, program: Artifact, pic: bool) -> CompileVariables {
        let defines = [
            format!("GPLATFORM=\"{}\"", self.toolchain.config.identifier),
            "BUILD_COVERAGE_ENABLED=0".to_owned(),
            format!("G3_TARGET_NAME=\"{}\"", self.label_text(self.actions.label())),
            format!("G3_BUILD_TARGET=\"{program}\""),
        ];
        CompileVariables {
            source_file: Some(source.path()),
            output_file: Some(object.path()),
            flags: self.toolchain.options.flags_for(FileKind::of(source)),
            context: CompilationContext {
                includes: Depset::single(name!(".")),
                defines: defines.iter().map(|define| name(define)).collect(),
                ..CompilationContext::default()
            },
            pic,
        }
    }
}
