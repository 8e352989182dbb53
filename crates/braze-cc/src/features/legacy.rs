//! The features and action configs that a toolchain gets unless it defines them itself or has `no_legacy_features`.

use std::sync::Arc;

use braze_core::{Name, NameSet, name};

use super::{Condition, Feature, FlagGroup, FlagSet, Template, Tool, VariableName, WithFeatures};
use crate::ToolchainConfig;
use crate::action_names::*;

const PREPROCESSING: [&str; 6] =
    [PREPROCESS_ASSEMBLE, C_COMPILE, CPP_COMPILE, HEADER_PARSING, MODULE_COMPILE, LINKSTAMP_COMPILE];
const GENERATING_CODE: [&str; 5] = [ASSEMBLE, PREPROCESS_ASSEMBLE, C_COMPILE, CPP_COMPILE, MODULE_CODEGEN];
const SHARED_LINKS: [&str; 2] = [LINK_DYNAMIC_LIBRARY, LINK_NODEPS_DYNAMIC_LIBRARY];
const TRANSITIVE_LINKS: [&str; 2] = [LINK_EXECUTABLE, LINK_DYNAMIC_LIBRARY];

/// The entry of `tool_paths` that compiles C++ and links in the place of `gcc`: the site's `CXX`.
pub(crate) const CPP_DRIVER: &str = "c++-driver";

/// The actions that `gcc` keeps when there is such an entry.
const WITHOUT_CPP: [&str; 3] = [ASSEMBLE, PREPROCESS_ASSEMBLE, C_COMPILE];

impl ToolchainConfig {
    /// Gives that entry its actions, where rules_cc has added the legacy action configs without knowing of it.
    pub fn use_cpp_driver(&mut self) {
        let (Some(gcc), Some(driver)) = (self.tool("gcc"), self.tool(CPP_DRIVER)) else { return };
        for config in self.features.iter_mut().filter(|config| !WITHOUT_CPP.contains(&config.name.as_str())) {
            for tool in config.tools.iter_mut().flatten().filter(|tool| tool.path == gcc) {
                tool.path = driver;
            }
        }
    }

    /// Surrounds the toolchain's own features with the legacy ones.
    pub fn add_legacy_features(&mut self) {
        let defined: NameSet = self.features.iter().map(|feature| feature.name).collect();
        if defined.contains(&name!("no_legacy_features")) {
            return;
        }
        let missing = |features: Vec<Feature>| features.into_iter().filter(|feature| !defined.contains(&feature.name));
        let goes_first = |own: &Feature| matches!(own.name.as_str(), "legacy_compile_flags" | "default_compile_flags");
        let (mut all, rest): (Vec<_>, Vec<_>) = std::mem::take(&mut self.features).into_iter().partition(goes_first);
        all.sort_by_key(|feature| feature.name != "legacy_compile_flags");
        all.extend(missing(compile_features()).chain(missing(link_features())));
        // A toolchain that defines coverage has chosen its format too.
        if !defined.contains(&name!("coverage")) {
            all.extend(missing(coverage_features()));
        }
        all.extend(rest);
        all.extend(missing(last_features()).chain(missing(configs(self))));
        self.features = all;
    }
}

fn compile_features() -> Vec<Feature> {
    let with_dependencies = [ASSEMBLE, PREPROCESS_ASSEMBLE, C_COMPILE, CPP_COMPILE, HEADER_PARSING, MODULE_COMPILE];
    let seeded = [C_COMPILE, CPP_COMPILE, MODULE_CODEGEN, MODULE_COMPILE];
    let relocatable = [GENERATING_CODE.as_slice(), &[MODULE_COMPILE, LINKSTAMP_COMPILE]].concat();
    let include_paths = [
        each("quote_include_paths", "-iquote {}"),
        each("include_paths", "-I{}"),
        each("system_include_paths", "-isystem {}"),
        each("framework_include_paths", "-F{}"),
    ];
    let mut features = vec![
        on(feature("legacy_compile_flags", &COMPILES, [each("legacy_compile_flags", "{}")])),
        on(feature("dependency_file", &with_dependencies, [given("dependency_file", "-MD -MF {}")])),
        on(feature("random_seed", &seeded, [given("output_file", "-frandom-seed={}")])),
        on(feature("pic", &relocatable, [given("pic", "-fPIC")])),
        feature("per_object_debug_info", &GENERATING_CODE, [given("per_object_debug_info_file", "-gsplit-dwarf -g")]),
        on(feature("preprocessor_defines", &PREPROCESSING, [each("preprocessor_defines", "-D{}")])),
        on(feature("includes", &PREPROCESSING, [each("includes", "-include {}")])),
        on(feature("include_paths", &PREPROCESSING, include_paths)),
    ];
    // Their flags need variables that braze never sets, but toolchains may refer to them.
    let markers = "fdo_instrument fdo_optimize cs_fdo_instrument cs_fdo_optimize fdo_prefetch_hints autofdo \
                   propeller_optimize build_interface_libraries dynamic_library_linker_tool symbol_counts linkstamps \
                   legacy_link_flags";
    features.extend(words(markers).into_iter().map(|name| Feature { name, ..Feature::default() }));
    features
}

fn link_features() -> Vec<Feature> {
    let libraries = |groups: Vec<FlagGroup>| FlagGroup { groups, ..each("libraries_to_link", "") };
    let objects =
        || FlagGroup { groups: vec![each("libraries_to_link.object_files", "{}")], ..of_type("object_file_group", "") };
    let by_name = |kind| of_type(kind, "%{libraries_to_link.name}");
    let is_whole = VariableName::new("libraries_to_link.is_whole_archive");
    let linked = libraries(vec![
        when(Condition::False(is_whole), of_type("object_file_group", "-Wl,--start-lib")),
        when(Condition::True(is_whole), of_type("static_library", "-Wl,-whole-archive")),
        objects(),
        by_name("object_file"),
        by_name("interface_library"),
        by_name("static_library"),
        of_type("dynamic_library", "-l%{libraries_to_link.name}"),
        of_type("versioned_dynamic_library", "-l:%{libraries_to_link.name}"),
        when(Condition::True(is_whole), of_type("static_library", "-Wl,-no-whole-archive")),
        when(Condition::False(is_whole), of_type("object_file_group", "-Wl,--end-lib")),
    ]);
    let archived = [flags("rcsD"), given("output_execpath", "{}"), libraries(vec![by_name("object_file"), objects()])];
    let rpaths = "-Xlinker -rpath -Xlinker $ORIGIN/{}";
    let static_libgcc = FlagSet {
        with_features: vec![WithFeatures { features: words("static_link_cpp_runtimes"), not_features: Vec::new() }],
        ..flag_set(&TRANSITIVE_LINKS, [flags("-static-libgcc")])
    };
    vec![
        feature("shared_flag", &SHARED_LINKS, [flags("-shared")]),
        feature("output_execpath_flags", &LINKS, [given("output_execpath", "-o {}")]),
        feature("runtime_library_search_directories", &LINKS, [each("runtime_library_search_directories", rpaths)]),
        feature("library_search_directories", &LINKS, [each("library_search_directories", "-L{}")]),
        feature("archiver_flags", &[LINK_STATIC_LIBRARY], archived),
        feature("libraries_to_link", &LINKS, [linked]),
        feature("force_pic_flags", &[LINK_EXECUTABLE], [given("force_pic", "-pie")]),
        feature("user_link_flags", &LINKS, [each("user_link_flags", "{}")]),
        on(Feature { name: name("static_libgcc"), flag_sets: vec![Arc::new(static_libgcc)], ..Feature::default() }),
        feature("fission_support", &LINKS, [given("is_using_fission", "-Wl,--gdb-index")]),
        feature("strip_debug_symbols", &LINKS, [given("strip_debug_symbols", "-Wl,-S")]),
    ]
}

fn coverage_features() -> Vec<Feature> {
    let format = |text, compile, link| {
        let compiles = [PREPROCESS_ASSEMBLE, C_COMPILE, CPP_COMPILE, MODULE_COMPILE];
        let mut format = feature(text, &compiles, [compile]);
        format.flag_sets.push(Arc::new(flag_set(&LINKS, [flags(link)])));
        Feature { requires: vec![words("coverage")], provides: words("profile"), ..format }
    };
    vec![
        Feature { name: name("coverage"), ..Feature::default() },
        format(
            "llvm_coverage_map_format",
            flags("-fprofile-instr-generate -fcoverage-mapping"),
            "-fprofile-instr-generate",
        ),
        format("gcc_coverage_map_format", given("gcov_gcno_file", "-fprofile-arcs -ftest-coverage"), "--coverage"),
    ]
}

fn last_features() -> Vec<Feature> {
    let with_sysroot = [PREPROCESSING.as_slice(), &LINKS, &[LTO_BACKEND]].concat();
    let with_param_file = [LINKS.as_slice(), &[LINK_STATIC_LIBRARY]].concat();
    let output =
        [given("output_assembly_file", "-S"), given("output_preprocess_file", "-E"), given("output_file", "-o {}")];
    vec![
        feature("fully_static_link", &TRANSITIVE_LINKS, [flags("-static")]),
        on(feature("user_compile_flags", &COMPILES, [each("user_compile_flags", "{}")])),
        on(feature("sysroot", &with_sysroot, [given("sysroot", "--sysroot={}")])),
        feature("unfiltered_compile_flags", &COMPILES, [each("unfiltered_compile_flags", "{}")]),
        feature("linker_param_file", &with_param_file, [given("linker_param_file", "@{}")]),
        on(feature("compiler_input_flags", &COMPILES, [given("source_file", "-c {}")])),
        on(feature("compiler_output_flags", &COMPILES, output)),
    ]
}

fn configs(toolchain: &ToolchainConfig) -> Vec<Feature> {
    let config = |action: &str, program: &str, implies: &str| Feature {
        name: name(action),
        implies: words(implies),
        tools: Some(vec![Tool { path: toolchain.tool(program).unwrap_or(name(program)), ..Tool::default() }]),
        ..Feature::default()
    };
    let compile = "legacy_compile_flags user_compile_flags sysroot unfiltered_compile_flags compiler_input_flags \
                   compiler_output_flags";
    let link = "strip_debug_symbols linkstamps output_execpath_flags runtime_library_search_directories \
                library_search_directories libraries_to_link user_link_flags legacy_link_flags linker_param_file \
                fission_support sysroot";
    let shared_link = format!("{link} build_interface_libraries dynamic_library_linker_tool shared_flag");
    let strip = [flags("-S -p -o %{output_file}"), each("stripopts", "{}"), flags("%{input_file}")];
    let driver = |action| if WITHOUT_CPP.contains(&action) { "gcc" } else { CPP_DRIVER };
    let mut configs = Vec::from(COMPILES.map(|action| config(action, driver(action), compile)));
    configs.extend(SHARED_LINKS.map(|action| config(action, CPP_DRIVER, &shared_link)));
    configs.extend([
        config(LINK_EXECUTABLE, CPP_DRIVER, &format!("{link} force_pic_flags")),
        config(LINK_STATIC_LIBRARY, "ar", "archiver_flags linker_param_file"),
        Feature { flag_sets: vec![Arc::new(flag_set(&[STRIP], strip))], ..config(STRIP, "strip", "") },
    ]);
    configs
}

fn words(text: &str) -> Vec<Name> {
    text.split_whitespace().map(name).collect()
}

fn flags(text: &str) -> FlagGroup {
    let parse = |flag| Template::parse(flag).expect("the legacy flags are well formed");
    FlagGroup { flags: text.split_whitespace().map(parse).collect(), ..FlagGroup::default() }
}

fn when(condition: Condition, mut group: FlagGroup) -> FlagGroup {
    group.conditions.push(condition);
    group
}

/// The flags of `text`, in which `{}` stands for `variable`, if that is available.
fn given(variable: &str, text: &str) -> FlagGroup {
    let text = text.replace("{}", &format!("%{{{variable}}}"));
    when(Condition::Available(VariableName::new(variable)), flags(&text))
}

fn each(variable: &str, text: &str) -> FlagGroup {
    FlagGroup { iterate_over: Some(VariableName::new(variable)), ..given(variable, text) }
}

fn of_type(kind: &str, text: &str) -> FlagGroup {
    when(Condition::Equal(VariableName::new("libraries_to_link.type"), name(kind)), flags(text))
}

fn flag_set(actions: &[&str], groups: impl Into<Vec<FlagGroup>>) -> FlagSet {
    FlagSet { actions: actions.iter().copied().map(name).collect(), with_features: Vec::new(), groups: groups.into() }
}

fn feature(text: &str, actions: &[&str], groups: impl Into<Vec<FlagGroup>>) -> Feature {
    Feature { name: name(text), flag_sets: vec![Arc::new(flag_set(actions, groups))], ..Feature::default() }
}

fn on(feature: Feature) -> Feature {
    Feature { enabled: true, ..feature }
}
