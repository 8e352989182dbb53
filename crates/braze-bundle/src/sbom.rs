//! A bill of materials in CycloneDX 1.6. It has no time and no serial number, so equal contents give equal bytes.

use serde_json::{Value, json};

use crate::package::Package;

/// `name` is what holds the `packages`. Each of those comes with the path and the SHA-256 of its files there.
pub(crate) fn cyclonedx(name: &str, packages: &[(Package, Vec<(&str, String)>)]) -> String {
    let components: Vec<_> = packages.iter().map(|(package, files)| component(package, files)).collect();
    let bom = json!({
        "bomFormat": "CycloneDX",
        "specVersion": "1.6",
        "version": 1,
        "metadata": {
            "tools": {"components": [{"type": "application", "name": "braze", "version": env!("CARGO_PKG_VERSION")}]},
            "component": {"type": "library", "name": name},
        },
        "components": components,
    });
    format!("{bom:#}\n")
}

fn component(package: &Package, files: &[(&str, String)]) -> Value {
    let hashes = |sha256: &str| json!([{"alg": "SHA-256", "content": sha256}]);
    let mut component = json!({"type": "library", "name": package.name});
    let fields = [
        (&package.version, "version", json!(package.version)),
        (&package.purl, "purl", json!(package.purl)),
        (&package.sha256, "hashes", hashes(&package.sha256)),
        (&package.license, "licenses", json!([{"license": {"name": package.license}}])),
        (&package.source, "externalReferences", json!([{"type": "distribution", "url": package.source}])),
    ];
    for (known, key, value) in fields {
        if !known.is_empty() {
            component[key] = value;
        }
    }
    let file = |(path, sha256): &(&str, String)| json!({"type": "file", "name": path, "hashes": hashes(sha256)});
    component["components"] = files.iter().map(file).collect();
    component
}
