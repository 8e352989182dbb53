//! Where a compiler driver's assembler, linkers and compilers proper would be.
//!
//! Their contents go into the keys of shared caches in this order, so changing it makes every stored entry a miss.

use std::sync::Arc;

use braze_core::{Name, name};

/// From the driver's folder, as [`braze_graph::Spawn::helpers`] takes them.
const OF_DRIVER: [&str; 6] = ["as", "ld", "ld.gold", "ld.lld", "ld.mold", "../{lib,libexec}/gcc/*/*/{cc1,cc1plus}"];

pub struct Helpers {
    pub of_driver: Arc<[Name]>,
    /// Those, and the compilers that own the toolchain's headers, which give them away behind any wrapper.
    pub with_owners_of_headers: Arc<[Name]>,
}

impl Helpers {
    pub fn new(builtin_include_directories: &[Name]) -> Self {
        let mut helpers = OF_DRIVER.map(name).to_vec();
        let of_driver = helpers.as_slice().into();
        for folder in builtin_include_directories.iter().filter(|folder| folder.starts_with('/')) {
            let Some(home) = folder.strip_suffix("/include") else { continue };
            if let Some((prefix, _)) = home.split_once("/lib/clang/") {
                helpers.push(name(&format!("{prefix}/bin/clang")));
            } else if home.contains("/gcc/") {
                for home in [home, &home.replace("/lib/gcc/", "/libexec/gcc/")] {
                    helpers.push(name(&format!("{home}/{{cc1,cc1plus}}")));
                }
            }
        }
        Self { of_driver, with_owners_of_headers: helpers.into() }
    }
}
