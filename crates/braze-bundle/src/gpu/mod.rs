//! The GPU code inside libraries: what is there, and how to leave out what is not wanted.
//!
//! A compiler writes one *container* for each source file, with a *part* for each architecture.

mod choice;
pub(crate) mod data;
mod fatbin;
mod offload;
mod repack;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::ops::Range;

use braze_elf::read::{Elf, Encoding, Section};

pub use self::choice::Gpus;

/// Bytes of the file for each architecture: `gfx90a`, `sm_90`, or `compute_90` for PTX.
pub type GpuCode = BTreeMap<String, u64>;

/// What a part was compiled for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Target {
    /// With its features: `gfx90a:xnack-`.
    Amd(String),
    Cubin(Capability),
    Ptx(Capability),
}

/// NVIDIA's number for a GPU, such as 86 for major version 8.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Capability {
    number: u64,
    reach: Reach,
}

/// Which later GPUs code is good for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Usual,
    /// `sm_100f`: those of the same major version, even if it is PTX.
    Family,
    /// `sm_90a`: none.
    Exact,
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (kind, capability) = match self {
            Target::Amd(name) => return f.write_str(name),
            Target::Cubin(capability) => ("sm", capability),
            Target::Ptx(capability) => ("compute", capability),
        };
        let suffix = match capability.reach {
            Reach::Usual => "",
            Reach::Family => "f",
            Reach::Exact => "a",
        };
        write!(f, "{kind}_{}{suffix}", capability.number)
    }
}

struct Container<'a> {
    /// From the start of its section.
    start: u64,
    bytes: &'a [u8],
    format: Format,
    parts: Vec<Part>,
}

#[derive(Clone, Copy)]
enum Format {
    Offload,
    CompressedOffload(offload::Compressed),
    Fatbin,
    /// Bytes that are not understood in full, and so stay as they are.
    Unknown,
}

struct Part {
    /// Absent for what is not machine code or PTX of one architecture. Such a part is always kept.
    target: Option<Target>,
    /// In the container, before any compression.
    range: Range<u64>,
    /// What an offload bundle's table calls it.
    name: Vec<u8>,
}

impl Part {
    fn size(&self) -> u64 {
        self.range.end - self.range.start
    }
}

/// A section of containers, with its index.
struct CodeSection<'a> {
    index: usize,
    header: Section,
    containers: Vec<Container<'a>>,
}

/// Reads only the containers' tables.
fn code_sections<'a>(elf: &Elf<'a>) -> Vec<CodeSection<'a>> {
    let mut sections = Vec::new();
    for (index, (name, header)) in elf.named_sections().unwrap_or_default().into_iter().enumerate() {
        let read = match name {
            b".hip_fatbin" => offload::read,
            b".nv_fatbin" | b"__nv_relfatbin" => fatbin::read,
            _ => continue,
        };
        let bytes = elf.section_bytes(&header).unwrap_or_default();
        let mut containers = Vec::new();
        let mut end = 0;
        // Zeros pad between containers.
        while let Some(padding) = bytes[end..].iter().position(|&byte| byte != 0) {
            let start = end + padding;
            let unknown = Container { start: 0, bytes: &bytes[start..], format: Format::Unknown, parts: Vec::new() };
            let container = read(&bytes[start..]).unwrap_or(unknown);
            end = start + container.bytes.len();
            containers.push(Container { start: start as u64, ..container });
        }
        sections.push(CodeSection { index, header, containers });
    }
    sections
}

pub(crate) fn code_sizes(elf: &Elf) -> GpuCode {
    let mut code = GpuCode::new();
    for container in code_sections(elf).iter().flat_map(|section| &section.containers) {
        for part in &container.parts {
            let Some(target) = &part.target else { continue };
            let size = match container.format {
                // The parts are compressed together, so each is charged its share.
                Format::CompressedOffload(compressed) => {
                    (u128::from(part.size()) * container.bytes.len() as u128 / u128::from(compressed.full_size)) as u64
                }
                _ => part.size(),
            };
            let total = code.entry(target.to_string()).or_default();
            *total = total.saturating_add(size);
        }
    }
    code
}

pub(crate) fn targets(elf: &Elf) -> BTreeSet<Target> {
    let containers = code_sections(elf).into_iter().flat_map(|section| section.containers);
    containers.flat_map(|container| container.parts).filter_map(|part| part.target).collect()
}

/// Both vendors write little-endian numbers.
fn number(bytes: &[u8], offset: usize, width: usize) -> Option<u64> {
    Encoding { is_64_bit: true, is_big_endian: false }.get_at(bytes, offset, width)
}
