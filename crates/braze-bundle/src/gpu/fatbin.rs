//! NVIDIA's fat binary: a header that ends with the size of the rest, and then parts that each have a header.

use braze_elf::edit::Fill;
use braze_elf::read::within;

use super::{Capability, Container, Format, Part, Reach, Target, number};

/// The signature, version 1, and the size of the header.
const HEADER_START: &[u8] = &[0x50, 0xed, 0x55, 0xba, 1, 0, HEADER_SIZE as u8, 0];
const HEADER_SIZE: u64 = 16;
const LEAST_PART_HEADER: u64 = 32;

const PTX: u64 = 1;
const CUBIN: u64 = 2;
const LINK_TIME_CODE: u64 = 8;

const FLAG_EXACT: u64 = 1 << 20;
const FLAG_FAMILY: u64 = 1 << 21;

pub(super) fn read(bytes: &[u8]) -> Option<Container<'_>> {
    let size = number(bytes.strip_prefix(HEADER_START)?, 0, 8)?.checked_add(HEADER_SIZE)?;
    let mut container =
        Container { start: 0, bytes: within(bytes, 0, size)?, format: Format::Fatbin, parts: Vec::new() };
    let mut start = HEADER_SIZE;
    while start < size {
        let rest = &container.bytes[start as usize..];
        let header = within(rest, 0, number(rest, 4, 4).filter(|&size| size >= LEAST_PART_HEADER)?)?;
        let end = (start + header.len() as u64).checked_add(number(header, 8, 8)?).filter(|&end| end <= size)?;
        let capability =
            Capability { number: number(header, 28, 4)?, reach: reach(number(header, 40, 8).unwrap_or(0)) };
        let target = match number(header, 0, 2)? {
            PTX => Some(Target::Ptx(capability)),
            CUBIN => Some(Target::Cubin(capability)),
            LINK_TIME_CODE => None,
            // It might refer to the other parts.
            _ => {
                container.format = Format::Unknown;
                None
            }
        };
        container.parts.push(Part { target, range: start..end, name: Vec::new() });
        start = end;
    }
    Some(container)
}

fn reach(flags: u64) -> Reach {
    if flags & FLAG_EXACT != 0 {
        Reach::Exact
    } else if flags & FLAG_FAMILY != 0 {
        Reach::Family
    } else {
        Reach::Usual
    }
}

/// A container of the `kept` parts of the one at `offset` of the file.
pub(super) fn rebuild(offset: u64, kept: &[&Part]) -> Vec<(u64, Fill)> {
    let mut fills = Vec::new();
    let mut end = HEADER_SIZE;
    for part in kept {
        fills.push((end, Fill::Old(offset + part.range.start..offset + part.range.end)));
        end += part.size();
    }
    fills.push((0, Fill::Bytes([HEADER_START, &(end - HEADER_SIZE).to_le_bytes()].concat())));
    fills
}
