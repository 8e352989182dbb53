//! The files from which pkg-config and CMake learn how to use an installed library. Neither names the prefix.

use braze_core::{Result, paths, shell};

use super::manifest::{Content, Manifest};

/// What a program that uses the library must be compiled and linked with.
pub struct Usage {
    pub name: String,
    pub description: String,
    pub defines: Vec<String>,
    /// In link order.
    pub links: Vec<Link>,
}

/// Files are given by their names in the folder for libraries.
pub enum Link {
    File(String),
    WholeArchive(String),
    Flag(&'static str),
}

impl Usage {
    pub fn add_to(&self, manifest: &mut Manifest) -> Result<()> {
        let Usage { name, .. } = self;
        let pkg_config = format!("{}/pkgconfig", manifest.folders.lib);
        let cmake = format!("{}/cmake/{name}", manifest.folders.lib);
        let files = [
            (format!("{pkg_config}/{name}.pc"), self.pkg_config(manifest, &pkg_config)),
            (format!("{cmake}/{name}Config.cmake"), self.cmake_config(manifest, &cmake)),
            (format!("{cmake}/{name}ConfigVersion.cmake"), cmake_version(&manifest.version)),
        ];
        files.into_iter().try_for_each(|(path, text)| manifest.add(&path, Content::Text(text)))
    }

    fn pkg_config(&self, manifest: &Manifest, folder: &str) -> String {
        let flag = |link: &Link| match link {
            Link::File(name) => format!(" -l:{}", pkg_config_word(name)),
            Link::WholeArchive(name) => format!(" -Wl,--whole-archive,-l:{},--no-whole-archive", pkg_config_word(name)),
            Link::Flag(flag) => format!(" {}", pkg_config_word(flag)),
        };
        format!(
            "prefix=${{pcfiledir}}/{}\nlibdir=${{prefix}}/{}\nincludedir=${{prefix}}/{}\n\n\
             Name: {}\nDescription: {}\nVersion: {}\nCflags: -I${{includedir}}{}\nLibs: -L${{libdir}}{}\n",
            paths::relative_to("", folder),
            pkg_config_word(&manifest.folders.lib),
            pkg_config_word(&manifest.folders.include),
            pkg_config_word(&self.name),
            pkg_config_word(&self.description),
            pkg_config_word(&manifest.version),
            self.defines.iter().map(|define| format!(" -D{}", pkg_config_word(define))).collect::<String>(),
            self.links.iter().map(flag).collect::<String>(),
        )
    }

    fn cmake_config(&self, manifest: &Manifest, folder: &str) -> String {
        let installed = |path: &str| format!("${{_prefix}}/{}", cmake_text(path));
        let library = |name: &str| installed(&paths::join(&manifest.folders.lib, name));
        let mut links: Vec<String> = Vec::new();
        for link in &self.links {
            match (link, links.last_mut()) {
                (Link::File(name), _) => links.push(library(name)),
                (Link::WholeArchive(name), _) => {
                    links.extend([
                        "-Wl,--whole-archive".to_owned(),
                        library(name),
                        "-Wl,--no-whole-archive".to_owned(),
                    ]);
                }
                // CMake puts an item with a dash on the command line as it is, and takes any other for a library.
                (Link::Flag(flag), Some(last)) if last.starts_with('-') => {
                    *last += &format!(" {}", cmake_text(&shell::quote(flag)));
                }
                (Link::Flag(flag), _) => links.push(cmake_text(&shell::quote(flag))),
            }
        }
        let options: Vec<_> = self.defines.iter().map(|define| cmake_text(&format!("-D{define}"))).collect();
        // CMake refuses a folder that does not exist.
        let include = if manifest.has_headers() { installed(&manifest.folders.include) } else { String::new() };
        let name = self.name.replace(|it: char| !it.is_ascii_alphanumeric() && !"_.+-".contains(it), "_");
        let target = format!("{name}::{name}");
        let way_up = paths::relative_to("", folder);
        let lines = [
            format!("if(NOT TARGET {target})"),
            "  get_filename_component(_prefix \"${CMAKE_CURRENT_LIST_DIR}\" REALPATH)".to_owned(),
            format!("  get_filename_component(_prefix \"${{_prefix}}/{way_up}\" ABSOLUTE)"),
            format!("  add_library({target} INTERFACE IMPORTED)"),
            format!("  set_target_properties({target} PROPERTIES"),
            format!("    INTERFACE_INCLUDE_DIRECTORIES \"{include}\""),
            format!("    INTERFACE_COMPILE_OPTIONS \"{}\"", options.join(";")),
            format!("    INTERFACE_LINK_LIBRARIES \"{}\")", links.join(";")),
        ];
        lines.join("\n") + "\n  unset(_prefix)\nendif()\n"
    }
}

/// Any version from the wanted one on is accepted, as Bazel's modules promise no more.
fn cmake_version(version: &str) -> String {
    format!(
        "set(PACKAGE_VERSION \"{}\")\n\
         if(NOT PACKAGE_VERSION VERSION_LESS \"${{PACKAGE_FIND_VERSION}}\")\n  set(PACKAGE_VERSION_COMPATIBLE TRUE)\nendif()\n\
         if(PACKAGE_VERSION VERSION_EQUAL \"${{PACKAGE_FIND_VERSION}}\")\n  set(PACKAGE_VERSION_EXACT TRUE)\nendif()\n",
        cmake_text(version)
    )
}

fn pkg_config_word(word: &str) -> String {
    escape(word, |it| it.is_whitespace() || "\"'\\#".contains(it)).replace("${", "$${")
}

/// Text for one item of a list in a quoted argument.
fn cmake_text(text: &str) -> String {
    escape(text, |it| "\"\\$;".contains(it)).replace("\\$<", "$<1:$><")
}

fn escape(text: &str, is_special: impl Fn(char) -> bool) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if is_special(character) {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}
