//! The GPU code that is embedded in a library, by architecture. Only the containers' headers are read.

use std::collections::BTreeMap;

use braze_elf::compressed;
use braze_elf::read::{Elf, Encoding, lossy, within};
use memchr::memmem;

const OFFLOAD_MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED_OFFLOAD_MAGIC: &[u8] = b"CCOB";
const FATBIN_MAGIC: &[u8] = &[0x50, 0xed, 0x55, 0xba];
/// Enough for the table of a container with hundreds of architectures.
const OFFLOAD_TABLE_LIMIT: u64 = 32 * 1024;

/// Bytes of the file for each architecture: `gfx90a`, `sm_90`, or `compute_90` for PTX.
pub type GpuCode = BTreeMap<String, u64>;

pub fn gpu_code(elf: &Elf) -> GpuCode {
    let mut code = GpuCode::new();
    for (name, section) in elf.named_sections().unwrap_or_default() {
        let read = match name {
            b".hip_fatbin" => offload_bundle,
            b".nv_fatbin" | b"__nv_relfatbin" => fatbin,
            _ => continue,
        };
        let mut rest = elf.section_bytes(&section).unwrap_or_default();
        // Each source file has a container of its own, and zeros pad between them.
        while let Some(start) = rest.iter().position(|&byte| byte != 0) {
            let Some((size, parts)) = read(&rest[start..]).filter(|(size, _)| *size > 0) else { break };
            for (architecture, bytes) in parts {
                let total = code.entry(architecture).or_default();
                *total = total.saturating_add(bytes);
            }
            rest = rest[start..].get(size as usize..).unwrap_or_default();
        }
    }
    code
}

/// The size of a container, and the architecture and size of each part.
type Container = (u64, Vec<(String, u64)>);

fn number(bytes: &[u8], offset: usize, width: usize) -> Option<u64> {
    Encoding { is_64_bit: true, is_big_endian: false }.get_at(bytes, offset, width)
}

/// Clang's container, as HIP uses it.
fn offload_bundle(bytes: &[u8]) -> Option<Container> {
    if !bytes.starts_with(COMPRESSED_OFFLOAD_MAGIC) {
        return plain_offload_bundle(bytes);
    }
    let next = || memmem::find(&bytes[4..], COMPRESSED_OFFLOAD_MAGIC).map_or(bytes.len(), |at| at + 4) as u64;
    let (size, header_size) = match number(bytes, 4, 2)? {
        1 => (next(), 20),
        2 => (number(bytes, 8, 4)?, 24),
        _ => (number(bytes, 8, 8)?, 32),
    };
    let (full_size, parts) = plain_offload_bundle(&compressed::head(bytes.get(header_size..)?, OFFLOAD_TABLE_LIMIT))?;
    // The parts are compressed together, so each is charged its share.
    let share = |part: u64| (u128::from(part) * u128::from(size) / u128::from(full_size)) as u64;
    Some((size, parts.into_iter().map(|(architecture, part)| (architecture, share(part))).collect()))
}

fn plain_offload_bundle(bytes: &[u8]) -> Option<Container> {
    let table = bytes.strip_prefix(OFFLOAD_MAGIC)?;
    let (mut at, mut end, mut parts) = (8, 0, Vec::new());
    for _ in 0..number(table, 0, 8)? {
        let (offset, size, name_size) = (number(table, at, 8)?, number(table, at + 8, 8)?, number(table, at + 16, 8)?);
        let target = lossy(within(table, at as u64 + 24, name_size)?);
        at += 24 + name_size as usize;
        end = end.max(offset.checked_add(size)?);
        parts.extend(target.find("gfx").map(|start| (target[start..].to_owned(), size)));
    }
    Some((end.max((OFFLOAD_MAGIC.len() + at) as u64), parts))
}

/// NVIDIA's container.
fn fatbin(bytes: &[u8]) -> Option<Container> {
    const PTX: u64 = 1;
    const LEAST_PART_HEADER: u64 = 32;
    let header_size = number(bytes.strip_prefix(FATBIN_MAGIC)?, 2, 2)?;
    let mut rest = within(bytes, header_size, number(bytes, 8, 8)?)?;
    let size = header_size + rest.len() as u64;
    let mut parts = Vec::new();
    while !rest.is_empty() {
        let part_size =
            number(rest, 4, 4).filter(|&size| size >= LEAST_PART_HEADER)?.checked_add(number(rest, 8, 8)?)?;
        let kind = if number(rest, 0, 2)? == PTX { "compute" } else { "sm" };
        parts.push((format!("{kind}_{}", number(rest, 28, 4)?), part_size));
        rest = rest.get(part_size as usize..)?;
    }
    Some((size, parts))
}
