//! The names of symbols in a linker's or a loader's messages.

use cpp_demangle::Symbol;

/// A C++ symbol as its source spells it. Anything else comes back as it is.
pub fn demangle(symbol: &str) -> String {
    let name = symbol.split('@').next().unwrap_or(symbol);
    // Mach-O adds an underscore. Without the check, a C function called `f` would read as the type `float`.
    let mangled = name.strip_prefix('_').filter(|rest| rest.starts_with("_Z")).unwrap_or(name);
    let demangled = mangled.starts_with("_Z").then(|| Symbol::new(mangled).ok()?.demangle().ok()).flatten();
    demangled.unwrap_or_else(|| symbol.to_owned())
}
