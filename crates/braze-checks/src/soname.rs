//! Finds prebuilt shared libraries whose SONAME is not their file's name. A link records the SONAME, and the build
//! offers the loader only the file.

use braze_core::{Artifact, report};
use braze_elf::loader::{Failure, Process, System};
use braze_elf::read::consts::DT_SONAME;
use braze_elf::read::{Elf, Mapped, lossy};
use braze_explain::{Finding, Fix};

use crate::Build;
use crate::link::Link;

struct Misnamed {
    file: Artifact,
    soname: String,
}

impl Misnamed {
    fn fact(&self) -> String {
        format!("`{}` has the SONAME `{}`, which is the name that the loader looks for.", self.file.path(), self.soname)
    }

    fn fix(&self) -> String {
        format!("import a copy or a link that is named `{}`, in `shared_library` or `srcs`", self.soname)
    }
}

/// Warns if what was linked cannot be loaded here. The library may still be installed where it is to run.
pub fn check(build: &Build, link: &Link) {
    let misnamed = misnamed_libraries(build, link);
    if misnamed.is_empty() {
        return;
    }
    let system = System::host();
    let Ok(process) = Process::start(&system, &build.locate(link.output())) else { return };
    for failure in process.failures() {
        if let Failure::MissingLibrary { name, .. } = failure
            && let Some(library) = misnamed.iter().find(|library| library.soname == name)
        {
            let label = link.action.owner.label;
            report::warning(format_args!(
                "{label} will not find its library: {}\nhint: {}",
                library.fact(),
                library.fix()
            ));
        }
    }
}

/// Says so if the library that a program misses is in the build under another name.
pub fn add_to(finding: &mut Finding, build: &Build) {
    let mut misnamed = build.actions().filter_map(Link::of).flat_map(|link| misnamed_libraries(build, &link));
    if let Some(library) = misnamed.find(|library| finding.subjects.contains(&library.soname)) {
        finding.details.push(library.fact());
        finding.fixes = vec![Fix::advice(format!("In its place, {}.", library.fix()))];
    }
}

fn misnamed_libraries(build: &Build, link: &Link) -> Vec<Misnamed> {
    let libraries = link.shared_libraries();
    let mut misnamed = Vec::new();
    for file in libraries.iter().map(|library| build.origin(*library)) {
        let is_prebuilt = build.producer(file).is_none_or(|action| action.mnemonic != "CppLink");
        if is_prebuilt
            && let Some(soname) = soname(build, file)
            && libraries.iter().all(|library| library.basename() != soname)
        {
            misnamed.push(Misnamed { file, soname });
        }
    }
    misnamed
}

fn soname(build: &Build, file: Artifact) -> Option<String> {
    let bytes = Mapped::open(&build.locate(file)).ok()?;
    let dynamic = Elf::parse(&bytes).ok()?.dynamic().ok()??;
    Some(lossy(dynamic.text_of(DT_SONAME).ok()??))
}
