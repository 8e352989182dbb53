//! The libraries that a bundle may expect every machine to have.

use braze_core::Result;

use crate::globs::Globs;
use crate::names::library_stem;

const GLIBC: [&str; 12] = [
    "libc.so.6",
    "libm.so.6",
    "libmvec.so.1",
    "libdl.so.2",
    "libpthread.so.0",
    "librt.so.1",
    "libutil.so.1",
    "libresolv.so.2",
    "libanl.so.1",
    "libnsl.so.1",
    "libthread_db.so.1",
    "libBrokenLocale.so.1",
];
const GCC: [&str; 2] = ["libstdc++.so.6", "libgcc_s.so.1"];

/// NVIDIA's driver, whose libraries must match the kernel module. All of AMD's driver is in the kernel.
const DRIVER_STEMS: [&str; 3] = ["libcuda", "libcudadebugger", "libnvcuvid"];
const DRIVER_PREFIX: &str = "libnvidia-";

/// glibc, libstdc++, libgcc, the GPU driver, and whatever else is declared.
#[derive(Clone, Debug, Default)]
pub struct Base {
    /// Names, or patterns of names.
    declared: Vec<String>,
    patterns: Globs,
}

impl Base {
    pub fn new(declared: Vec<String>) -> Result<Base> {
        Ok(Base { patterns: declared.clone().try_into()?, declared })
    }

    /// Whether any declared name starts as `stem` does, which may end in `*`.
    pub fn declares_some(&self, stem: &str) -> bool {
        let start = stem.trim_end_matches('*');
        self.contains(&format!("{start}.so")) || self.declared.iter().any(|name| name.starts_with(start))
    }

    pub fn contains(&self, name: &str) -> bool {
        is_toolchain(name) || is_driver(name) || self.patterns.matches(name)
    }

    /// Whether a bundle may carry its own copy. GCC's libraries can be newer than the system's; glibc's cannot.
    pub(crate) fn allows_copy(&self, name: &str) -> bool {
        !self.contains(name) || (GCC.contains(&name) && !self.patterns.matches(name))
    }

    /// The names that are known in full. Those of the loader and of the driver vary.
    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        GLIBC.into_iter().chain(GCC).chain(self.declared.iter().map(String::as_str))
    }
}

fn is_toolchain(name: &str) -> bool {
    let is_loader = ["ld-linux", "ld64.so.", "ld.so."].iter().any(|loader| name.starts_with(loader));
    is_loader || GLIBC.contains(&name) || GCC.contains(&name)
}

pub(crate) fn is_driver(name: &str) -> bool {
    name.starts_with(DRIVER_PREFIX) || library_stem(name).is_some_and(|stem| DRIVER_STEMS.contains(&stem))
}

/// Whether a base library that is not at hand could define a symbol that bears no version.
pub(crate) fn might_define(library: &str, symbol: &str) -> bool {
    let has_driver_prefix = ["cu", "nv", "Nv"].iter().any(|prefix| symbol.starts_with(prefix));
    if is_driver(library) { has_driver_prefix } else { !is_toolchain(library) }
}
