//! A C++ compile's words, and the commands that are derived from them.

use braze_core::{Digest, Hasher};
use memchr::memmem;

use crate::header::SCANNING;
use crate::lexer::Lexer;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compiler {
    Gcc,
    /// With its major version.
    Clang(u32),
}

impl Compiler {
    /// By the macros that `-dD` prints first, since the program may be a wrapper of any name.
    pub(crate) fn that_wrote(preprocessed: &[u8]) -> Option<Self> {
        const OTHERS: [&str; 6] = ["__EDG__", "__INTEL_COMPILER", "__NVCOMPILER", "__CUDACC__", "__HIP__", "_CRAYC"];
        let start = &preprocessed[..preprocessed.len().min(1 << 16)];
        let value = |name: &str| {
            let head = format!("\n#define {name} ");
            Lexer::new(&start[memmem::find(start, head.as_bytes())? + head.len()..]).next().map(|token| token.text)
        };
        let defines = |name: &str| value(name).is_some();
        if !defines("__GNUG__") || OTHERS.into_iter().any(defines) {
            return None;
        }
        let Some(version) = value("__clang_major__") else { return Some(Self::Gcc) };
        Some(Self::Clang(str::from_utf8(version).ok()?.parse().ok()?))
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Gcc => "gch",
            Self::Clang(_) => "pch",
        }
    }
}

/// When the templates that a shared header uses are instantiated.
#[derive(Clone, Copy)]
pub enum Templates<'a> {
    InEachSource,
    /// GCC needs the plugin of this path for that.
    InHeader(Option<&'a str>),
}

/// GCC then first collects its garbage at 1 GiB, not at a quarter of that. Each collection walks the whole shared header.
const LATE_COLLECTION: &str = "--param=ggc-min-heapsize=524288";

/// These have the compiler read or write more than a shared header could stand for, or hide other flags.
const UNFIT: [&str; 19] = [
    "@",
    "--analyze",
    "--coverage",
    "--include",
    "-MM",
    "-Wp,",
    "-Xclang",
    "-Xpreprocessor",
    "-fcoverage-mapping",
    "-fcxx-modules",
    "-fmodules",
    "-fplugin",
    "-fprofile",
    "-ftest-coverage",
    "-imacros",
    "-include",
    "-nvcc",
    "-save-temps",
    "-x",
];
/// With both, a command checks that a header compiles on its own, for `parse_headers`.
const AS_HEADER: &str = "-xc++-header";
const SYNTAX_ONLY: &str = "-fsyntax-only";
const MODULE_NAME: &str = "-fmodule-name=";
const MODULE_MAP: &str = "-fmodule-map-file=";
const HOME_IS_CWD: &str = "-fmodule-map-file-home-is-cwd";
/// Only the preprocessor reads these, for `layering_check`.
const LAYERING: [&str; 3] = [MODULE_NAME, MODULE_MAP, "-fmodules-strict-decluse"];
const LAYERING_IN_CC1: [&str; 2] = ["-fno-cxx-modules", HOME_IS_CWD];
/// braze's own preprocessor does not follow these, or list the files that they name.
const FOR_COMPILER_TO_SCAN: [&str; 5] =
    ["-I-", "-finput-charset", "-fsanitize-blacklist", "-fsanitize-ignorelist", "-traditional"];
const FOLDER_FLAGS: [&str; 3] = ["-iquote", "-isystem", "-I"];
/// Clang makes the paths in a precompiled header absolute, which `__builtin_FILE()` would show.
const RELATIVE_PATHS: &str = "-fmacro-prefix-map=/proc/self/cwd/=";
const TIDYING_PATHS: [&str; 4] =
    ["-ffile-compilation-dir", "-ffile-prefix-map", "-ffile-reproducible", "-fmacro-prefix-map"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// The program, and all that decides what code it makes.
    Code,
    Warning,
    Define,
    Folder,
    Layering,
    /// It names this compile's object or `.d` file.
    Seed,
}

pub(crate) struct ModuleFlags<'a> {
    pub name: Option<&'a str>,
    pub maps: Vec<&'a str>,
    pub home_is_cwd: bool,
}

#[derive(Clone)]
pub struct Compile {
    /// Without the source, `-c`, `-o`, `-fsyntax-only` and the flags for the `.d` file.
    words: Vec<(Role, String)>,
    pub source: String,
    pub(crate) object: String,
    dependency_file: String,
    /// Whether nobody will see what it prints if it succeeds. Then its warnings need not be the plain command's.
    pub is_unheard: bool,
    /// Whether its source is a header, of which it makes no code.
    pub only_checks: bool,
}

impl Compile {
    /// Fails with the reason why nothing can be shared.
    pub fn parse(all_words: Vec<String>, source: &str) -> Result<Self, String> {
        let mut compile = Self {
            words: Vec::new(),
            source: source.to_owned(),
            object: String::new(),
            dependency_file: String::new(),
            is_unheard: false,
            only_checks: [AS_HEADER, SYNTAX_ONLY].iter().all(|flag| all_words.iter().any(|word| word == flag)),
        };
        let mut words = all_words.into_iter().peekable();
        compile.words.extend(words.next().map(|program| (Role::Code, program)));
        let mut has_source = false;
        while let Some(word) = words.next() {
            let starts_with = |starts: &[&str]| starts.iter().any(|start| word.starts_with(start));
            let role = match word.as_str() {
                "-c" | "-MD" => continue,
                "-o" | "-MF" => {
                    let path = if word == "-o" { &mut compile.object } else { &mut compile.dependency_file };
                    *path = words.next().unwrap_or_default();
                    continue;
                }
                _ if word == source => {
                    has_source = true;
                    continue;
                }
                "-Xclang" if let Some(inner) = words.next_if(|inner| LAYERING_IN_CC1.contains(&inner.as_str())) => {
                    compile.words.extend([(Role::Layering, word), (Role::Layering, inner)]);
                    continue;
                }
                "-x" if words.next_if_eq("c++").is_some() => {
                    compile.words.push((Role::Code, "-xc++".to_owned()));
                    continue;
                }
                "-xc++" => Role::Code,
                AS_HEADER if compile.only_checks => Role::Code,
                SYNTAX_ONLY if compile.only_checks => continue,
                SYNTAX_ONLY => return Err(format!("its command has {word}")),
                _ if word.strip_prefix("-Xclang=").is_some_and(|inner| LAYERING_IN_CC1.contains(&inner)) => {
                    Role::Layering
                }
                "-D" | "-U" | "-iquote" | "-isystem" | "-I" => {
                    let role = if FOLDER_FLAGS.contains(&word.as_str()) { Role::Folder } else { Role::Define };
                    compile.words.push((role, word + &words.next().unwrap_or_default()));
                    continue;
                }
                _ if starts_with(&LAYERING) => Role::Layering,
                _ if starts_with(&["-D", "-U", "-Wp,-D", "-Wp,-U"]) => Role::Define,
                _ if starts_with(&UNFIT) => return Err(format!("its command has {word}")),
                _ if starts_with(&FOLDER_FLAGS) => Role::Folder,
                _ if starts_with(&["-frandom-seed="]) => Role::Seed,
                _ if starts_with(&["-W", "-w"]) && !starts_with(&["-Wa,", "-Wl,"]) => Role::Warning,
                _ => Role::Code,
            };
            compile.words.push((role, word));
        }
        if !has_source || compile.object.is_empty() || compile.dependency_file.is_empty() {
            return Err("its command is not one of GCC or Clang".to_owned());
        }
        if compile.object.ends_with(".processed") && !compile.only_checks {
            return Err(format!("it checks a header without {AS_HEADER} and {SYNTAX_ONLY}"));
        }
        Ok(compile)
    }

    fn words(&self, wanted: impl Fn(Role, &str) -> bool) -> impl Iterator<Item = &str> {
        self.words.iter().filter(move |(role, word)| wanted(*role, word)).map(|(_, word)| word.as_str())
    }

    /// The warnings that it makes errors. An empty name stands for all, or for a group with unknown members.
    pub(crate) fn errors(&self) -> Vec<&str> {
        let mut errors = Vec::new();
        for (_, word) in &self.words {
            match word.as_str() {
                "-Werror" | "-Werror=all" | "-Werror=extra" | "-Werror=pedantic" | "-pedantic-errors" => {
                    errors.push("")
                }
                word => errors.extend(word.strip_prefix("-Werror=")),
            }
        }
        errors
    }

    /// Equal for compiles that may share a header. Folders and macros may differ: what they come to is compared.
    pub fn family(&self) -> Digest {
        self.digest(|role| matches!(role, Role::Code | Role::Warning))
    }

    /// Of all that decides how the preprocessor starts.
    pub(crate) fn flags(&self) -> Digest {
        self.digest(|role| !matches!(role, Role::Seed | Role::Layering))
    }

    fn digest(&self, wanted: impl Fn(Role) -> bool) -> Digest {
        let mut hasher = Hasher::default();
        hasher.raw(&[u8::from(self.is_unheard)]);
        for word in self.words(|role, _| wanted(role)) {
            hasher.field(word);
        }
        hasher.finish()
    }

    pub(crate) fn needs_compiler_to_scan(&self) -> bool {
        let is_unknown = |word: &str| FOR_COMPILER_TO_SCAN.iter().any(|start| word.starts_with(start));
        self.words(|_, word| is_unknown(word)).next().is_some()
    }

    pub(crate) fn module_flags(&self) -> Option<ModuleFlags<'_>> {
        let words: Vec<&str> = self.words(|role, _| role == Role::Layering).collect();
        let values = |flag| words.iter().filter_map(move |word| word.strip_prefix(flag));
        let flags = ModuleFlags {
            name: values(MODULE_NAME).next_back(),
            maps: values(MODULE_MAP).collect(),
            home_is_cwd: words.iter().any(|word| word.ends_with(HOME_IS_CWD)),
        };
        (flags.name.is_some() || !flags.maps.is_empty()).then_some(flags)
    }

    /// Whether a warning of the preprocessor would be seen, or would fail the compile.
    pub(crate) fn minds_warnings(&self) -> bool {
        let is_silent = self.words.iter().any(|(_, word)| word == "-w");
        !is_silent && (!self.is_unheard || !self.errors().is_empty())
    }

    pub(crate) fn warns_of_undefined(&self) -> bool {
        self.words.iter().any(|(_, word)| ["-Wundef", "-Werror=undef", "-Weverything"].contains(&word.as_str()))
    }

    pub(crate) fn system_folders(&self) -> impl Iterator<Item = &str> {
        // A wrapper may split one word into the flag and its folder.
        self.words.iter().filter_map(|(_, word)| word.strip_prefix("-isystem")).map(str::trim_start)
    }

    /// The folders of the C and C++ libraries, where a toolchain names them in place of the compiler's own.
    pub(crate) fn standard_folders(&self) -> impl Iterator<Item = &str> {
        let is_hermetic = self.words.iter().any(|(_, word)| word.starts_with("-nostdinc"));
        let is_standard =
            |folder: &&str| ["/usr/include", "/include/c++/", "/lib/clang/"].iter().any(|it| folder.contains(it));
        self.system_folders().filter(move |folder| is_hermetic && is_standard(folder))
    }

    /// Whether a tool may be linked from the object of `target`, if both sources preprocess alike and that one
    /// compiles without a warning. Position-independent code and debug information do not change what a tool does.
    pub fn may_take_object_of(&self, target: &Self) -> bool {
        let is_code = |role, word: &str| role == Role::Code && !word.starts_with("-g") && word != "-fPIC";
        let is_pic = |compile: &Self| compile.words.iter().any(|(_, word)| word == "-fPIC");
        let is_warning = |role, _: &str| role == Role::Warning;
        self.words(is_code).eq(target.words(is_code))
            && (is_pic(target) || !is_pic(self))
            && (self.words(is_warning).any(|word| word == "-w") || self.words(is_warning).eq(target.words(is_warning)))
    }

    /// The macros that all of `compiles` define or undefine on their command lines.
    pub fn common_defines<'a>(compiles: impl IntoIterator<Item = &'a Self>) -> Vec<String> {
        let mut compiles = compiles.into_iter();
        let is_define = |role, _: &str| role == Role::Define;
        let mut common: Vec<String> =
            compiles.next().iter().flat_map(|first| first.words(is_define)).map(str::to_owned).collect();
        for compile in compiles {
            common.retain(|define| compile.words(is_define).any(|own| own == define));
        }
        common
    }

    pub fn has_defines(&self, defines: &[String]) -> bool {
        defines.iter().all(|define| self.words.iter().any(|(_, word)| word == define))
    }

    /// The names of the macros that its command line has beside `defines`.
    pub(crate) fn macros_beyond(&self, defines: &[String]) -> impl Iterator<Item = &[u8]> {
        let own = self.words(|role, word| role == Role::Define && !defines.iter().any(|common| common == word));
        own.filter_map(|word| Lexer::new(&word.trim_start_matches("-Wp,").as_bytes()[2..]).next()).map(|name| name.text)
    }

    /// Preprocesses the source as the plain command does. That also writes its `.d` file and checks its layering.
    pub fn scan(&self, output: &str, dependency_file: &str) -> Vec<String> {
        let lists = ["-MD", "-MF", dependency_file, "-MQ", &self.object];
        joined(self.words(|_, _| true), &[&lists, &preprocessing(&self.source, output)])
    }

    /// Preprocesses a file of questions, and prints the folders that are searched.
    pub fn probe(&self, questions: &str, output: &str) -> Vec<String> {
        joined(self.words(|role, _| role != Role::Layering), &[&["-v"], &preprocessing(questions, output)])
    }

    /// Shows what the compiler prints for any source.
    pub fn scan_nothing(&self, output: &str) -> Vec<String> {
        joined(self.words(|_, _| true), &[&["-x", "c++"], &preprocessing("/dev/null", output)])
    }

    /// Preprocesses the source behind a shared header's stand-in.
    pub fn scan_behind(&self, stand_in: &str, compiler: Compiler, output: &str) -> Vec<String> {
        let words = self.words(|role, _| role != Role::Layering);
        joined(words, &[self.own_flags(compiler), &["-include", stand_in], &preprocessing(&self.source, output)])
    }

    pub fn scan_header(&self, header: &str, compiler: Compiler, defines: &[String], output: &str) -> Vec<String> {
        joined(
            self.header_words(defines),
            &[self.own_flags(compiler), &["-D", SCANNING, "-x", "c++-header"], &preprocessing(header, output)],
        )
    }

    /// `-dD` would not show what `#pragma pop_macro` restores.
    pub fn list_macros(&self, header: &str, defines: &[String], output: &str) -> Vec<String> {
        joined(self.header_words(defines), &[&["-w", "-E", "-dM", "-x", "c++-header", header, "-o", output]])
    }

    /// The toolchain's flags are for the target, and the plugin is for this machine.
    pub fn build_plugin(&self, source: &str, output: &str) -> Vec<String> {
        let program = self.words(|_, _| true).take(1);
        joined(program, &[&["-shared", "-fPIC", "-fno-exceptions", "-nostdlib", source, "-o", output]])
    }

    pub fn precompile(
        &self,
        header: &str,
        compiler: Compiler,
        templates: Templates,
        defines: &[String],
        output: &str,
    ) -> Vec<String> {
        let mut words = joined(self.header_words(defines), &[self.own_flags(compiler)]);
        if compiler != Compiler::Gcc {
            // The times of files differ between sandboxes that hold copies.
            words.extend(["-Xclang", "-fno-pch-timestamp"].map(str::to_owned));
        }
        match templates {
            Templates::InEachSource => {}
            Templates::InHeader(Some(plugin)) => words.push(format!("-fplugin={plugin}")),
            Templates::InHeader(None) => words.push("-fpch-instantiate-templates".to_owned()),
        }
        joined(words.iter().map(String::as_str), &[&["-x", "c++-header", "-c", header, "-o", output]])
    }

    /// Makes the object with a header that has been precompiled.
    pub fn compile_behind(&self, precompiled: &str, compiler: Compiler) -> Vec<String> {
        let header: &[&str] = match compiler {
            // No header of that name exists, so GCC stops if it refuses the precompiled one.
            Compiler::Gcc => &["-include", precompiled.trim_end_matches(".gch")],
            Compiler::Clang(_) => &["-include-pch", precompiled],
        };
        let words = self.words(|role, _| role != Role::Layering);
        joined(words, &[self.own_flags(compiler), header, &self.compiling()])
    }

    /// Without a `.d` file.
    pub fn plain(&self) -> Vec<String> {
        joined(self.words(|_, _| true), &[&self.compiling()])
    }

    fn compiling(&self) -> Vec<&str> {
        let mut words = vec!["-c", &self.source, "-o", &self.object];
        words.extend(self.only_checks.then_some(SYNTAX_ONLY));
        words
    }

    /// The same compile, for an object that [`crate::compare_objects`] can take apart.
    pub fn for_comparing(&self, object: &str) -> Self {
        let mut trial = Self { object: object.to_owned(), ..self.clone() };
        trial.words.retain(|(_, word)| word != "-gsplit-dwarf");
        trial.words.extend(["-ffunction-sections", "-fdata-sections"].map(|flag| (Role::Code, flag.to_owned())));
        trial
    }

    /// What all commands of the shared path have beside the compile's own flags.
    fn own_flags(&self, compiler: Compiler) -> &'static [&'static str] {
        // From Clang 15 on, any map also takes the `./` off `__FILE__`.
        let tidies_paths = |(_, word): &(Role, String)| TIDYING_PATHS.iter().any(|start| word.starts_with(start));
        match compiler {
            // Those who are short of memory tune the collector themselves.
            Compiler::Gcc if self.words.iter().any(|(_, word)| word.contains("ggc-min-")) => &[],
            Compiler::Gcc => &[LATE_COLLECTION],
            Compiler::Clang(15..) if !self.words.iter().any(tidies_paths) => {
                &[RELATIVE_PATHS, "-fno-file-reproducible"]
            }
            Compiler::Clang(_) => &[RELATIVE_PATHS],
        }
    }

    fn header_words(&self, defines: &[String]) -> impl Iterator<Item = &str> {
        let own = self.words(|role, word| match role {
            Role::Layering => false,
            Role::Define => defines.iter().any(|common| common == word),
            _ => true,
        });
        // A source's neighbours are spelt from the execution root, where another repository's compiles do not look.
        own.chain(["-iquote."])
    }
}

fn preprocessing<'a>(source: &'a str, output: &'a str) -> [&'a str; 7] {
    ["-Wno-unused-command-line-argument", "-E", "-dD", "-dI", source, "-o", output]
}

fn joined<'a>(words: impl Iterator<Item = &'a str>, more: &[&[&str]]) -> Vec<String> {
    words.map(str::to_owned).chain(more.concat().into_iter().map(str::to_owned)).collect()
}
