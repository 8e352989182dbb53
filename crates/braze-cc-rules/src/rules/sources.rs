//! Sorts the files of `srcs` and `hdrs` by what is to be done with them.

use braze_analysis::Target;
use braze_cc::files::{FileKind, library_identifier};
use braze_cc::{CompilationOutputs, CompileRequest, Library, Shared, Source};
use braze_core::{Artifact, Result, error};
use braze_options::flag;
use indexmap::IndexMap;
use rustc_hash::FxHashMap;

use super::CcRule;

/// The files of `srcs` that need no compiler.
#[derive(Default)]
pub(super) struct Prebuilt {
    pub objects: CompilationOutputs,
    libraries: Vec<Artifact>,
}

fn listed(target: Target) -> impl Iterator<Item = Source> {
    target.files().to_vec().into_iter().map(|file| Source { file, label: target.label })
}

impl CcRule<'_> {
    pub(super) fn public_headers(&self) -> Vec<Source> {
        let mut seen = rustc_hash::FxHashSet::default();
        let headers = self.ctx.deps("hdrs").flat_map(listed);
        headers.filter(|header| !FileKind::of(header.file).is_binary() && seen.insert(header.file)).collect()
    }

    /// Puts the sources and private headers into `request`.
    pub(super) fn sort_sources(&self, request: &mut CompileRequest<'_>) -> Result<Prebuilt> {
        let (mut prebuilt, mut seen) = (Prebuilt::default(), FxHashMap::default());
        for target in self.ctx.deps("srcs") {
            let mut has_use = false;
            for source in listed(target) {
                let (file, kind) = (source.file, FileKind::of(source.file));
                has_use |= file.is_tree() || !matches!(kind, FileKind::Other | FileKind::LinkerScript);
                match seen.insert(file, target) {
                    Some(other) if kind.is_compiled() && other.label != target.label => {
                        let error = error!("Artifact '{file}' is duplicated (through '{other}' and '{target}')");
                        return Err(self.ctx.in_attribute("srcs", error));
                    }
                    Some(_) => {}
                    None if kind == FileKind::Header => request.private_headers.push(source),
                    None if kind.is_compiled() || file.is_tree() => request.sources.push(source),
                    None if kind == FileKind::Object => prebuilt.add_object(file),
                    None if kind.is_binary() => prebuilt.libraries.push(file),
                    None => {}
                }
            }
            if !has_use && !target.files().is_empty() {
                return Err(self.useless_source(target));
            }
        }
        prebuilt.libraries.sort_by_key(|file| FileKind::of(*file));
        Ok(prebuilt)
    }

    fn useless_source(&self, target: Target) -> braze_core::Error {
        let error = match target.files().only_element().filter(|file| file.is_source()) {
            Some(_) => error!("source file '{target}' is misplaced here"),
            None => error!("'{target}' does not produce any {} srcs files", self.ctx.rule_class_name()),
        };
        let hint = "srcs takes C, C++ and assembly sources, headers, objects and libraries; put other included files in textual_hdrs";
        self.ctx.in_attribute("srcs", error.with_hint(hint))
    }

    /// For a program, each file is a library of its own.
    pub(super) fn prebuilt_separately(&self, prebuilt: &Prebuilt) -> Result<Vec<Shared<Library>>> {
        let import = |file: &Artifact| {
            let mut library = Library::default();
            self.add_form(&mut library, *file).map(|_| Shared::new(library))
        };
        prebuilt.libraries.iter().map(import).collect()
    }

    /// For a library, `x.a`, `x.pic.a` and `x.so` are forms of one, of which each link takes the fittest.
    pub(super) fn prebuilt_by_name(&self, prebuilt: &Prebuilt) -> Result<IndexMap<&'static str, Shared<Library>>> {
        let mut libraries = IndexMap::<_, Library>::new();
        for file in &prebuilt.libraries {
            let identifier = library_identifier(*file);
            if let Some(other) = self.add_form(libraries.entry(identifier).or_default(), *file)? {
                let error = error!(
                    "Trying to link twice a library with the same identifier '{identifier}', files: {file} and {other}"
                );
                return Err(self.ctx.in_attribute("srcs", error));
            }
        }
        let is_bazel_9 = self.toolchain.options.dialect.major >= 9;
        for library in libraries.values_mut() {
            library.alwayslink |= is_bazel_9 && library.has_archive() && self.ctx.attr("alwayslink").as_bool();
            if library.archives.pic.is_some() && self.ctx.config.flags[flag::FORCE_PIC] {
                library.archives.plain = None;
            }
        }
        libraries.sort_by_key(|_, library| (library.archives.plain.is_none(), library.archives.pic.is_none()));
        Ok(libraries.into_iter().map(|(identifier, library)| (identifier, Shared::new(library))).collect())
    }

    /// Returns the file that already was this form of the library.
    fn add_form(&self, library: &mut Library, file: Artifact) -> Result<Option<Artifact>> {
        let kind = FileKind::of(file);
        if matches!(kind, FileKind::SharedLibrary | FileKind::InterfaceLibrary) {
            let form = if kind == FileKind::SharedLibrary { &mut library.dynamic } else { &mut library.interface };
            return Ok(form.replace(self.builder().import_shared_object(file, "")?).map(|other| other.resolved()));
        }
        library.alwayslink |= kind == FileKind::AlwayslinkArchive;
        let is_pic = file.basename().ends_with(".pic.a") || file.basename().ends_with(".pic.lo");
        Ok(library.archives[is_pic].replace(file))
    }
}

impl Prebuilt {
    fn add_object(&mut self, file: Artifact) {
        self.objects.objects.plain.push(file);
        self.objects.objects.pic.extend((!file.basename().ends_with(".nopic.o")).then_some(file));
    }
}
