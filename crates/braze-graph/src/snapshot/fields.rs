//! The order in which each type's fields are stored. A field or variant that is missing here does not compile.

use braze_core::observed::{Observation, PathKind};
use braze_core::{ArtifactKind, Error, Frame, Location, Order};

use super::stream::{Decoder, Encoder, Stored};
use crate::*;

macro_rules! structs {
    ($($type:ident { $($field:ident),* })*) => {$(
        impl Stored for $type {
            fn put(&self, encoder: &mut Encoder) {
                let Self { $($field),* } = self;
                $($field.put(encoder);)*
            }

            fn get(decoder: &mut Decoder) -> Option<Self> {
                Some(Self { $($field: Stored::get(decoder)?),* })
            }
        }
    )*};
}

macro_rules! enums {
    ($($type:ident { $($tag:literal $variant:ident $(($($item:ident),*))? $({ $($field:ident),* })?),* })*) => {$(
        impl Stored for $type {
            fn put(&self, encoder: &mut Encoder) {
                match self {$(
                    Self::$variant $(($($item),*))? $({ $($field),* })? => {
                        encoder.out.count($tag);
                        $($($item.put(encoder);)*)?
                        $($($field.put(encoder);)*)?
                    }
                )*}
            }

            fn get(decoder: &mut Decoder) -> Option<Self> {
                match decoder.input.count()? {
                    $($tag => {
                        $($(let $item = Stored::get(decoder)?;)*)?
                        Some(Self::$variant $(($($item),*))? $({ $($field: Stored::get(decoder)?),* })?)
                    })*
                    _ => None,
                }
            }
        }
    )*};
}

structs! {
    Plan {
        workspace_name, configuration, shell, repositories, targets, suites, configurations, run_under, actions, errors,
        packages_loaded, targets_configured
    }
    RequestedTarget { label, request, to_build, to_show, program, test, description }
    Description { kind, tags, test_size, configuration, output_groups, aspects, instrumented }
    Configuration { checksum, name, cpu, is_tool, make_variables }
    Program { executable, runfiles, arguments, environment }
    Test {
        owner, log_directory, size, timeout, shard_count, flaky, tags, requirements, exec_properties, shell_environment,
        coverage
    }
    Coverage { manifest, sources, metadata, inputs, environment }
    Action { owner, mnemonic, progress, inputs, outputs, kind }
    Owner {
        label, location, rule_class, configuration, configuration_checksum, is_tool, execution_platform,
        platform_has_properties
    }
    Spawn { command, environment, requirements, exec_properties, header_scan, unused_inputs_list, workload, helpers }
    Environment { fixed, inherited }
    HeaderScan { dependency_file, mandatory_inputs, builtin_include_dirs }
    RunfilesTree { runfiles, workspace_name, repo_mapping, legacy_external }
    Runfiles { files, symlinks, root_symlinks, python_init_files }
    Location { file, line, column }
    Frame { function, location }
}

enums! {
    Request { 0 Build, 1 Skipped { is_test }, 2 Failed }
    ActionKind {
        0 Spawn(spawn), 1 Write { content, executable }, 2 Template { substitutions, executable }, 3 Symlink(target),
        4 Runfiles(tree), 5 WorkspaceStatus, 6 Fail(error)
    }
    Workload { 0 Light, 1 Compile, 2 Link, 3 Test, 4 CompileEach }
    Content { 0 Bytes(bytes), 1 Arguments(words, format) }
    LinkTarget { 0 Artifact { target, must_be_executable }, 1 Path(text) }
    ParamFormat { 0 Multiline, 1 Shell, 2 Gcc, 3 FlagPerLine }
    ArtifactKind { 0 Source, 1 File, 2 Tree, 3 Symlink, 4 Runfiles }
    Order { 0 Default, 1 Postorder, 2 Preorder, 3 Topological }
    PathKind { 0 Missing, 1 File, 2 Directory }
    Observation {
        0 Contents { path, stamp, digest }, 1 Listing { path, stamp, digest }, 2 Kind { path, kind },
        3 Identity { path, stamp }, 4 Variable { name, value }, 5 Flag { name, value }
    }
}

impl Stored for Error {
    fn put(&self, encoder: &mut Encoder) {
        (self.message().to_owned(), self.hint().map(str::to_owned)).put(encoder);
        (self.location(), self.frames().to_vec()).put(encoder);
    }

    fn get(decoder: &mut Decoder) -> Option<Self> {
        let error = Self::new(String::get(decoder)?).with_optional_hint(Stored::get(decoder)?);
        let error = error.at_optional(Stored::get(decoder)?);
        Some(Vec::<Frame>::get(decoder)?.into_iter().fold(error, Self::with_frame))
    }
}
