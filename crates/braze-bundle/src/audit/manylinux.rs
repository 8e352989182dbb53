//! The manylinux policies: the oldest glibc whose systems all have what a wheel needs.
//!
//! PEP 600 defines a tag by what the distributions of that age offer. The limits here are those that the Python
//! Packaging Authority has found them to have.

use braze_elf::read::Machine;

use super::bundle::Member;
use super::floors::{allows_level, is_bundled, level_name, wanted};
use super::report::{Finding, Kind, Severity};
use crate::names::split_version;

/// The libraries that every system has, beside glibc's and GCC's own.
pub(crate) const SYSTEM_LIBRARIES: [&str; 12] = [
    "libGL.so.1",
    "libICE.so.6",
    "libSM.so.6",
    "libX11.so.6",
    "libXext.so.6",
    "libXrender.so.1",
    "libatomic.so.1",
    "libexpat.so.1",
    "libglib-2.0.so.0",
    "libgobject-2.0.so.0",
    "libgthread-2.0.so.0",
    "libz.so.1",
];

/// The minor versions of glibc that have a policy. From the last on, each has one.
const POLICIES: [u32; 9] = [5, 12, 17, 24, 26, 27, 28, 31, 34];
const LEGACY_NAMES: [(u32, &str); 3] = [(5, "manylinux1"), (12, "manylinux2010"), (17, "manylinux2014")];

/// For each family of versions: policies, each with the newest version that it has.
const LIMITS: [(&str, &[(u32, &str)]); 5] = [
    (
        "GLIBCXX",
        &[
            (5, "3.4.8"),
            (12, "3.4.13"),
            (17, "3.4.19"),
            (24, "3.4.22"),
            (27, "3.4.24"),
            (31, "3.4.28"),
            (34, "3.4.29"),
            (35, "3.4.30"),
            (39, "3.4.33"),
        ],
    ),
    (
        "CXXABI",
        &[
            (5, "1.3.1"),
            (12, "1.3.3"),
            (17, "1.3.7"),
            (24, "1.3.10"),
            (27, "1.3.11"),
            (31, "1.3.12"),
            (34, "1.3.13"),
            (39, "1.3.15"),
        ],
    ),
    ("GCC", &[(5, "4.2.0"), (12, "4.3.0"), (17, "4.8.0"), (27, "7.0.0"), (34, "11.0"), (35, "12.0.0"), (39, "14.0.0")]),
    ("ZLIB", &[(12, "1.2.2.4"), (17, "1.2.5.2"), (27, "1.2.9"), (37, "1.2.12")]),
    ("LIBATOMIC", &[(24, "1.2")]),
];

/// Libraries, versions and symbols that the first policies lack, with the first that has each.
const LATECOMERS: [(&str, u32); 5] =
    [("libexpat.so.1", 12), ("CXXABI_TM_1", 17), ("libmvec.so.1", 24), ("CXXABI_FLOAT128", 24), ("uncompress2", 34)];
/// Symbols that only some builds of CPython and of zlib export.
const UNPORTABLE: [&str; 8] =
    ["PyFPE_jbuf", "z_errmsg", "zcalloc", "zcfree", "gzflags", "inflate_fast", "inflate_table", "_tr_init"];

/// A platform tag: `manylinux_2_28_x86_64`, or `linux_x86_64` for a wheel that promises nothing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tag {
    /// The minor version of glibc.
    pub glibc: Option<u32>,
    pub architecture: String,
}

impl Tag {
    pub fn parse(text: &str) -> Option<Tag> {
        let (glibc, architecture) = match text.split_once('_')? {
            ("linux", architecture) => (None, architecture),
            ("manylinux", rest) => {
                let (minor, architecture) = rest.strip_prefix("2_")?.split_once('_')?;
                (Some(minor.parse().ok()?), architecture)
            }
            (legacy, architecture) => (Some(LEGACY_NAMES.iter().find(|(_, name)| *name == legacy)?.0), architecture),
        };
        Some(Tag { glibc, architecture: architecture.to_owned() })
    }

    /// Its name, after the one that pip knew it by before version 20.3, if there is one.
    pub fn spellings(&self) -> Vec<String> {
        let legacy = LEGACY_NAMES.iter().filter(|(glibc, _)| Some(*glibc) == self.glibc);
        legacy.map(|(_, name)| format!("{name}_{}", self.architecture)).chain([self.to_string()]).collect()
    }
}

impl std::fmt::Display for Tag {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.glibc {
            Some(minor) => write!(f, "manylinux_2_{minor}_{}", self.architecture),
            None => write!(f, "linux_{}", self.architecture),
        }
    }
}

impl serde::Serialize for Tag {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// What Python calls a machine, and its first policy.
fn architecture(machine: Machine) -> (&'static str, u32) {
    match machine.name() {
        "x86_64" => ("x86_64", 5),
        "i386" => ("i686", 5),
        "arm" => ("armv7l", 17),
        "powerpc64" => ("ppc64", 17),
        "powerpc64le" => ("ppc64le", 17),
        "riscv64" => ("riscv64", 31),
        "loongarch64" => ("loongarch64", 36),
        other => (other, 17),
    }
}

/// Something that a file needs of the system, and the first policy that has it.
struct Demand<'a> {
    file: &'a str,
    what: String,
    first: Option<u32>,
}

/// The best tag for `members`. Adds an error for each of `claims` that promises more. `limits` may allow an x86-64 level.
pub(super) fn judge(members: &[Member], claims: &[Tag], limits: &[String], findings: &mut Vec<Finding>) -> Option<Tag> {
    // A wheel may hold other machines' files as data.
    let is_claimed =
        |member: &&Member| claims.iter().any(|it| it.architecture == architecture(member.object.machine).0);
    let first = members.iter().find(is_claimed).or(members.first())?;
    let members: Vec<_> = members.iter().filter(|it| it.object.machine == first.object.machine).cloned().collect();
    let (name, oldest) = architecture(first.object.machine);
    let mut demands = demands(&members, name, limits);
    demands.push(Demand { file: &first.name, what: name.to_owned(), first: Some(oldest) });
    let most = demands.iter().min_by_key(|demand| std::cmp::Reverse(demand.first.unwrap_or(u32::MAX)))?;
    for claim in claims {
        let summary = if claim.architecture != name {
            format!("is for {name}, but the wheel is tagged {claim}")
        } else if claim.glibc.is_some() && most.first.is_none() {
            format!("needs {}, which no manylinux policy allows", most.what)
        } else if claim.glibc.is_some() && claim.glibc < most.first {
            format!("needs {}, which not every {claim} system has", most.what)
        } else {
            continue;
        };
        let finding = Finding::new(Severity::Error, Kind::WrongTag, most.file, summary).about(&[claim.to_string()]);
        findings.push(finding.fix("build it for older systems, or give it another tag with 'braze repair --plat'"));
    }
    let policy = |minor| POLICIES.into_iter().find(|&policy| policy >= minor).unwrap_or(minor);
    let lacks_libraries =
        findings.iter().any(|finding| matches!(finding.kind, Kind::MissingLibrary | Kind::HostLibrary));
    let glibc = if lacks_libraries { None } else { most.first.map(policy) };
    Some(Tag { glibc, architecture: name.to_owned() })
}

fn demands<'a>(members: &'a [Member], architecture: &str, limits: &[String]) -> Vec<Demand<'a>> {
    let mut demands = Vec::new();
    for (member, version) in wanted(members).filter(|(_, version)| !is_bundled(members, &version.library)) {
        let first = first_with_version(&version.name, architecture);
        demands.push(Demand { file: &member.name, what: version.name.clone(), first });
    }
    for member in members {
        let symbols = member.object.wanted_symbols.iter().filter(|symbol| !symbol.is_weak).map(|symbol| &symbol.name);
        for name in member.object.needed.iter().chain(symbols) {
            let first = latecomer(name);
            let is_own = || is_bundled(members, name) || members.iter().any(|it| it.object.defines(name, None));
            if (first.is_some() || UNPORTABLE.contains(&name.as_str())) && !is_own() {
                demands.push(Demand { file: &member.name, what: name.clone(), first });
            }
        }
        if let Some(level) = member.x86_64_level().filter(|&level| !allows_level(limits, level)) {
            demands.push(Demand { file: &member.name, what: level_name(level), first: None });
        }
    }
    demands
}

fn latecomer(name: &str) -> Option<u32> {
    LATECOMERS.iter().find(|(late, _)| *late == name).map(|(_, first)| *first)
}

fn first_with_version(version: &str, architecture: &str) -> Option<u32> {
    if let Some(first) = latecomer(version) {
        return Some(first);
    }
    // The likes of GLIBCXX_LDBL_3.4.21 go by their family's numbers.
    let family = version.split('_').next()?;
    if family == "GLIBC" {
        let minor = *split_version(version)?.1.get(1)?;
        // The first port to AArch64 had some of 2.18 in 2.17.
        return Some(if minor == 18 && architecture == "aarch64" { 17 } else { minor });
    }
    let Some((_, limits)) = LIMITS.iter().find(|(known, _)| *known == family) else { return Some(0) };
    let numbers = split_version(version)?.1;
    let has_it = |newest: &str| split_version(&format!("{family}_{newest}")).is_some_and(|newest| numbers <= newest.1);
    let first = limits.iter().find(|(_, newest)| has_it(newest))?.0;
    // Only on x86-64 is there a system with glibc 2.26 and the libraries of GCC 6.
    Some(if first == 27 && architecture != "x86_64" { 26 } else { first })
}
