//! What the names of libraries, versions and kernel files tell.

use std::path::Path;

/// Below this directory lie variants of a library, which the loader prefers on the processors that they are for.
pub(crate) const HWCAPS: &str = "glibc-hwcaps/";

/// The directory of `library`, as a search path entry of `file`.
pub(crate) fn origin_path(file: &Path, library: &Path) -> String {
    let [from, to] = [file, library].map(|path| path.parent().unwrap_or(path).iter().collect::<Vec<_>>());
    let shared = from.iter().zip(&to).take_while(|(from, to)| from == to).count();
    let down = to[shared..].iter().map(|name| format!("/{}", name.to_string_lossy()));
    format!("$ORIGIN{}{}", "/..".repeat(from.len() - shared), down.collect::<String>())
}

/// `libfoo` for `libfoo.so` and for `libfoo.so.4.1`.
pub(crate) fn library_stem(name: &str) -> Option<&str> {
    let (stem, version) = name.rsplit_once(".so")?;
    let is_version = |text: &str| text.split('.').all(|part| part.starts_with(|first: char| first.is_ascii_digit()));
    (!stem.is_empty() && (version.is_empty() || version.strip_prefix('.').is_some_and(is_version))).then_some(stem)
}

/// A symbol version such as `GLIBC_2.27`: its family, and numbers that sort.
pub(crate) fn split_version(version: &str) -> Option<(&str, Vec<u32>)> {
    // What a file with packed relocations needs of glibc has a name, not a number.
    let version = if version == "GLIBC_ABI_DT_RELR" { "GLIBC_2.36" } else { version };
    let (family, numbers) = version.rsplit_once('_')?;
    Some((family, numbers.split('.').map(|number| number.parse().ok()).collect::<Option<_>>()?))
}

/// The last AMD architecture in a path. MIOpen appends a count of compute units: `gfx90a68.db` is for `gfx90a`.
pub(crate) fn gfx_in(path: &str) -> Option<&str> {
    path.rmatch_indices("gfx").find_map(|(start, _)| {
        let digits = if path[start + 3..].starts_with('1') { 4 } else { 3 };
        let name = path.get(start..start + 3 + digits)?;
        let is_hex = name[3..].bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
        (is_hex && name.as_bytes()[3].is_ascii_digit()).then_some(name)
    })
}

/// `a`, `a and b`, `a, b and c`, and past six of them `a, b, c, d, e and 9 more`.
pub(crate) fn list(items: &[impl AsRef<str>]) -> String {
    let mut items: Vec<String> = items.iter().map(|item| item.as_ref().to_owned()).collect();
    if items.len() > 6 {
        let more = items.split_off(5).len();
        items.push(format!("{more} more"));
    }
    match items.split_last() {
        Some((last, [])) => last.clone(),
        Some((last, others)) => format!("{} and {last}", others.join(", ")),
        None => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stems() {
        let stems = ["libz.so.1.3", "libLLVM-17.so", "libx.so.debug", "liby.sock", ".so"].map(library_stem);
        assert_eq!(stems, [Some("libz"), Some("libLLVM-17"), None, None, None]);
    }

    #[test]
    fn versions_sort_by_number() {
        assert!(split_version("GLIBC_2.9") < split_version("GLIBC_2.27"));
        assert_eq!(split_version("GLIBC_PRIVATE"), None);
    }

    #[test]
    fn architectures() {
        let names = ["Kernels.so-000-gfx90a-xnack+.hsaco", "gfx942130.db", "gfx1100/x.dat", "gfx11-generic", "gfxé"];
        assert_eq!(names.map(gfx_in), [Some("gfx90a"), Some("gfx942"), Some("gfx1100"), None, None]);
    }
}
