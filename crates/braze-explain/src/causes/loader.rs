//! Programs that linked, but that the loader cannot start.

use super::cases::both;
use super::link::{mismatch_advice, symbol_list};
use super::{Cause, Role, advice, code_list, general, gpu, specific};
use crate::finding::Fix;
use crate::line::regex;
use crate::setup::Trait;

pub static UNDEFINED_SYMBOL: Cause = Cause {
    id: "runtime-undefined-symbol",
    role: Role::Loader,
    signs: &[
        specific(
            r"(symbol lookup error|relocation error|\w+Error|dlopen|dlerror|\.so[.\d]*): (.* )?undefined symbol: NAME",
        ),
        specific(r"(dyld(\[\d+\])?|dlopen\(.*\)|binding failed): Symbol not found: \(?NAME|^Symbol not found: _"),
        specific(r"symbol not found in flat namespace \(?`NAME"),
        specific(r"Error relocating \S+ NAME: symbol not found|symbol lookup error"),
        specific(r"relocation error: .*symbol NAME,? version \S+ not defined in file"),
    ],
    advise: |cases| {
        let symbols = cases.symbols();
        let user = cases.find(regex!(r"([^/ ]+): undefined symbol|Referenced from: (?:[^ ]*/)?([^/ ]+)"));
        let user = code_list(user, "it");
        let fixes = [
            Fix::advice(format!(
                "Define it, or add the target that does to the `deps` of {user} (with `alwayslink` if only a shared \
                 library's users call it)."
            )),
            Fix::advice(format!("{} Another copy may be loaded first: `ldd` shows which.", mismatch_advice(&symbols))),
            Fix::flags("Make the link fail instead, naming the object that uses it.", both("linkopt", "-Wl,-z,defs")),
        ];
        advice(format!("A program cannot start: {user} uses {}, which nothing defines.", symbol_list(&symbols)), fixes)
    },
};

pub static LIBRARY_NOT_FOUND: Cause = Cause {
    id: "shared-library-not-found",
    role: Role::Loader,
    signs: &[
        specific(r"(?P<it>libtinfo\.so\.5|libxml2\.so\.2|libcrypt\.so\.1): cannot open shared object")
            .cure("A prebuilt tool needs this older system library. Install it, or use a newer release of the tool."),
        specific(r"(?P<it>libcuda\.so\.1|libnvidia-ml\.so\.1): cannot open shared object").cure(
            "It comes with NVIDIA's driver, not the toolkit. Install that, or start the container with `--gpus`. A \
             step that needs no GPU can load the copy in the toolkit's `stubs` folder, linked under this name.",
        ),
        specific(r"NAME: cannot open shared object"),
        specific(r"error while loading shared libraries(: NAME)?|DLL load failed.*could not be found"),
        specific(r"(Library not loaded:|Error loading shared library) `NAME"),
        general(r"(Exit|status) -1073741515\b")
            .cure("Windows does not find a DLL. Pass your `PATH`.")
            .flags(&["--{host}action_env=PATH"]),
    ],
    advise: |cases| {
        let pass = "Put its folder in `LD_LIBRARY_PATH`, and pass that to actions, which do not inherit it.";
        let fixes = [
            Fix::flags(pass, both("action_env", "LD_LIBRARY_PATH")),
            Fix::flags("Record the folder in what you link.", both("linkopt", "-Wl,-rpath,DIR")),
            Fix::advice("Install it if it is missing. If the build makes it, it must be among the program's runfiles."),
        ];
        advice(format!("A program cannot start: the loader does not find {}.", cases.named("a library")), fixes)
    },
};

pub static GLIBCXX_VERSION: Cause = Cause {
    id: "glibcxx-version",
    role: Role::Loader,
    signs: &[
        specific(r"version `(?P<it>(GLIBCXX|CXXABI|GLIBC|GCC|GOMP)_[\w.]+)` not (found|defined)"),
        specific(r"(?P<it>(GLIBCXX|CXXABI|GLIBC)_[\d.]+)` not found"),
    ],
    advise: |cases| {
        let library = code_list(cases.find(regex!(r"([^ ]+): version ")), "the library");
        let pass = "Put the folder of the compiler's own library (`g++ -print-file-name=libstdc++.so`) first in \
                    `LD_LIBRARY_PATH`, and pass that to actions.";
        let fixes = if cases.setup.has(Trait::HermeticClang) && cases.mentions("clang") {
            vec![gpu::use_local_compiler("The Clang that the build downloads needs a newer system.")]
        } else if cases.subject().is_some_and(|version| version.starts_with("GLIBC_")) {
            vec![Fix::advice(
                "The program was built for a newer C library: use a release made for this system, build it here, or \
                 build in a newer container. If it came from a shared cache, keep the caches of different systems \
                 apart.",
            )]
        } else {
            let statically =
                ["--repo_env=BAZEL_LINKOPTS=-static-libstdc++", "--repo_env=BAZEL_LINKLIBS=-l%:libstdc++.a:-lm"];
            vec![
                Fix::flags(pass, both("action_env", "LD_LIBRARY_PATH")),
                Fix::flags("Link the C++ library statically.", statically),
            ]
        };
        advice(format!("A program needs {}, and {library} that it loads is older.", cases.named("a version")), fixes)
    },
};
