//! Where a compiler driver's assembler, linkers and compilers proper would be.
//!
//! Their contents go into the keys of shared caches in this order, so changing it makes every stored entry a miss.

use std::sync::{Arc, LazyLock};

use braze_core::{Name, name};

/// From the driver's folder, as [`braze_graph::Spawn::helpers`] takes them.
const OF_DRIVER: [&str; 6] = ["as", "ld", "ld.gold", "ld.lld", "ld.mold", "../{lib,libexec}/gcc/*/*/{cc1,cc1plus}"];

pub fn helpers_of_driver() -> Arc<[Name]> {
    static HELPERS: LazyLock<Arc<[Name]>> = LazyLock::new(|| OF_DRIVER.map(name).into());
    HELPERS.clone()
}

/// The folders whose headers need no declaration.
pub struct SystemHeaders {
    pub directories: Arc<[Name]>,
    /// The driver's helpers, and the compilers that these folders belong to, which are found even behind a wrapper.
    pub(crate) helpers: Arc<[Name]>,
}

impl SystemHeaders {
    pub fn new(of_toolchain: &[Name], options: &crate::Options) -> Self {
        let directories = [of_toolchain, &options.site_include_directories].concat();
        let mut helpers = helpers_of_driver().to_vec();
        for folder in directories.iter().filter(|folder| folder.starts_with('/')) {
            let Some(home) = folder.strip_suffix("/include") else { continue };
            if let Some((prefix, _)) = home.split_once("/lib/clang/") {
                helpers.push(name(&format!("{prefix}/bin/clang")));
            } else if home.contains("/gcc/") {
                for home in [home, &home.replace("/lib/gcc/", "/libexec/gcc/")] {
                    helpers.push(name(&format!("{home}/{{cc1,cc1plus}}")));
                }
            }
        }
        Self { directories: directories.into(), helpers: helpers.into() }
    }
}
