//! The Python that a build's own steps run with.

use super::cases::both;
use super::{Cause, Rank, Role, advice, decisive, general, sign, specific};
use crate::finding::Fix;
use crate::setup::Trait;

macro_rules! python {
    () => {
        r#"(?P<it>([^'"\s(]*[/\\])?python[\d.]*(\.exe)?)"#
    };
}

pub static NOT_FOUND: Cause = Cause {
    id: "python-not-found",
    role: Role::Plain,
    signs: &[
        specific(concat!(
            r#"(^|[\s'"(])"#,
            python!(),
            r"`(: (No such file|(command )?not found|bad interpreter)|, \.\.\.\)`: No such file",
            r"| is not recognized as)"
        )),
        specific(concat!(
            r"(No such file or directory:|command not found:|Cannot run program|can't execute|which: no) `",
            python!(),
            r#"(['"\s]|$)"#
        )),
        specific(concat!(
            r"(Cannot|Can't|Could not|Couldn't|Unable to|Failed to) (find|locate) (an? |the |any )?`python[\d.]*`",
            r"( (in|on|binary|interpreter|executable)\b|[.,:]|$)"
        )),
        specific(concat!(
            r"python[\d.]*`( (interpreter|binary|executable))?( \S+)? (was )?not found|No python interpreter",
            r"|Neither `python\d?` nor `python\d?` were found"
        )),
        specific(
            r"PYTHON_BIN_PATH\S* (environment variable )?(is not|does not|not) (set|executable|exist|a valid|found)",
        ),
        specific(concat!(
            r"Invalid python library path|Problem getting python (include|import lib)",
            r"|Python Configuration Error: .*not executable"
        )),
        specific(r"Cannot match hermetic Python version to system Python")
            .cure("Name the version to download.")
            .flags(&["--repo_env=HERMETIC_PYTHON_VERSION=VERSION"]),
        sign(Rank::Weak, r"^File .*, in _?(get_python_bin|check_python_bin|get_python_lib|get_python_include)$"),
        specific(r#"LAUNCHER ERROR: Cannot launch process: "?[^"]*python|Python was not found; run without arguments"#),
        specific(r"local_config_python\S* Genrules without outputs don't make sense")
            .means("The Python that was configured has no headers.")
            .cure(
                "Install them (`python3-dev`), or set `PYTHON_BIN_PATH` to a Python that has them. Then `clean \
                 --expunge`.",
            ),
        decisive(r"No module named `encodings|Could not find platform independent libraries")
            .means("Python starts, but does not find its own standard library.")
            .cure(
                "Unset `PYTHONHOME` and `PYTHONPATH`, and give the build the real interpreter rather than a link or a \
                 copy.",
            ),
    ],
    advise: |cases| {
        let provide = "Make that name exist on the actions' `PATH`: install `python-is-python3` or link it to an \
                       interpreter. If it lives outside `/bin` and `/usr/bin`, pass your own `PATH`.";
        let reconfigure = "Install Python, then run the project's `configure` again or set `PYTHON_BIN_PATH`, so that \
                           it records an interpreter that exists.";
        let mut fixes = vec![Fix::flags(provide, both("action_env", "PATH"))];
        // A hermetic build reads no such variable, but its launchers still start with `#!/usr/bin/env python3`.
        if !cases.setup.has(Trait::HermeticPython) {
            let is_recorded = cases.first().action.is_none() || cases.subject().is_none_or(|name| name.contains('/'));
            fixes.insert(usize::from(!is_recorded), Fix::advice(reconfigure));
        }
        advice(format!("The build cannot find {}.", cases.named("a Python interpreter")), fixes)
    },
};

pub static MODULE_MISSING: Cause = Cause {
    id: "python-module-missing",
    role: Role::Survivable,
    signs: &[
        specific(r"cannot import name \S+ from `collections`|No module named `(imp|asyncore|cgi)`$")
            .means("A Python step of the build uses something that this version of Python has removed.")
            .cure("Use the older Python that the project names, or update the package that makes the import."),
        specific(r"No module named `NAME"),
        specific(r"cannot import name \S+ from `(?P<it>distutils)"),
        specific(r"(No package metadata was found for|DistributionNotFound: The) `NAME"),
        sign(Rank::Weak, r"^File .*, in _?get_(?P<it>numpy)_include$"),
        general(r"ImportError: cannot import name \S+( from `NAME)?|numpy\.\w+\.multiarray failed to import").cure(
            "The module is there, but in another version than the project needs. Install the version that it pins.",
        ),
        general(r"Is (?P<it>numpy|distutils) installed\?"),
    ],
    advise: |cases| {
        let package = match cases.subject().and_then(|module| module.split('.').next()).unwrap_or("PACKAGE") {
            "distutils" | "pkg_resources" => "setuptools",
            "yaml" => "pyyaml",
            "google" => "protobuf",
            "absl" => "absl-py",
            "builtins" => "future",
            module => module,
        };
        let fixes = if cases.setup.has(Trait::HermeticPython) {
            vec![Fix::advice(format!(
                "The build has a Python of its own, which `pip install` does not reach. Add the package (probably \
                 `{package}`) to the target's `deps`, and to the requirements lock file if it is not there."
            ))]
        } else {
            let install = format!(
                "Install it for the interpreter that the build uses, which may not be your shell's (the package is \
                 probably `{package}`). If it is part of the project, add it to the target's `deps`."
            );
            let pass =
                Fix::flags("If it is found through `PYTHONPATH`, pass that on.", both("action_env", "PYTHONPATH"));
            vec![Fix::advice(install), pass]
        };
        advice(format!("A Python step of the build cannot import {}.", cases.named("a module")), fixes)
    },
};
