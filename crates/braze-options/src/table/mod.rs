//! The table of flags: every one of Bazel 3.7 to 9, and braze's own. It drives parsing, help and completion.
//!
//! The compiler joins the groups and builds the index, so a run pays only for the flags that it looks at.

mod configuration;
mod define;
mod execution;
mod loading;
mod machinery;
mod other_platforms;
mod per_command;
mod remote;
mod retired;

use std::sync::OnceLock;

use braze_core::Dialect;

use self::define::Group;
use crate::{Flag, FlagValue};

const PARTS: &[&[Group]] = &[
    configuration::GROUPS,
    loading::GROUPS,
    execution::GROUPS,
    remote::GROUPS,
    per_command::GROUPS,
    other_platforms::GROUPS,
    machinery::GROUPS,
    retired::GROUPS,
];

/// A `for` loop over a slice, which constant functions lack.
macro_rules! each {
    ($item:ident in $slice:expr => $body:expr) => {{
        let mut position = 0;
        while position < $slice.len() {
            let $item = &$slice[position];
            $body;
            position += 1;
        }
    }};
}

const COUNT: usize = {
    let mut count = 0;
    each!(part in PARTS => each!(group in part => count += group.flags.len()));
    count
};

pub static FLAGS: [Flag; COUNT] = {
    let mut flags = [define::text(""); COUNT];
    let mut index = 0;
    each!(part in PARTS => each!(group in part => each!(flag in group.flags => {
        flags[index] = Flag { commands: group.commands, stage: group.stage, index: index as u16, ..*flag };
        index += 1;
    })));
    flags
};

const SLOTS: usize = (2 * COUNT).next_power_of_two();
const VACANT: u16 = u16::MAX;

/// Positions in [`FLAGS`], by open addressing on the hash of each present and former name.
static INDEX: [u16; SLOTS] = {
    const fn insert(index: &mut [u16; SLOTS], name: &str, flag: &Flag) {
        let mut slot = first_slot(name);
        while index[slot] != VACANT {
            slot = (slot + 1) % SLOTS;
        }
        index[slot] = flag.index;
    }
    let mut index = [VACANT; SLOTS];
    each!(flag in FLAGS => {
        insert(&mut index, flag.name, flag);
        each!(name in flag.old_names => insert(&mut index, name, flag));
    });
    index
};

/// FNV-1a.
const fn first_slot(name: &str) -> usize {
    let bytes = name.as_bytes();
    let mut hash: u32 = 0x811c_9dc5;
    each!(byte in bytes => hash = (hash ^ *byte as u32).wrapping_mul(0x0100_0193));
    hash as usize % SLOTS
}

pub fn find(name: &str) -> Option<&'static Flag> {
    let probed = (first_slot(name)..).map(|slot| INDEX[slot % SLOTS]).take_while(|index| *index != VACANT);
    probed.map(|index| &FLAGS[usize::from(index)]).find(|flag| flag.name == name || flag.old_names.contains(&name))
}

/// How often one flag's default may have changed.
const MOST_CHANGES: usize = 3;

pub fn default_value(flag: &Flag, dialect: Dialect) -> &'static FlagValue {
    static PARSED: [[OnceLock<FlagValue>; MOST_CHANGES + 1]; COUNT] =
        [const { [const { OnceLock::new() }; MOST_CHANGES + 1] }; COUNT];
    let changes = flag.later_defaults.partition_point(|(major, _)| *major <= dialect.major);
    PARSED[usize::from(flag.index)][changes].get_or_init(|| match flag.default_text(dialect) {
        Some(text) => flag.parse(text).expect("a test holds that every default parses"),
        None if flag.is_list() => FlagValue::List(Vec::new()),
        None => FlagValue::Unset,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Handling, Kind};

    #[test]
    fn every_name_leads_to_its_own_flag() {
        for flag in &FLAGS {
            for name in [flag.name].iter().chain(flag.old_names) {
                assert_eq!(find(name).map(|found| found.index), Some(flag.index), "--{name} is defined twice");
            }
        }
    }

    #[test]
    fn every_default_and_accepted_value_parses() {
        for flag in &FLAGS {
            for major in 3..=9 {
                let dialect = Dialect::of_major(major);
                flag.check_supported(flag.default_value(dialect), dialect).unwrap();
            }
            if let Handling::Unsupported(accepted) = flag.handling {
                accepted.iter().for_each(|text| drop(flag.parse(text).unwrap()));
            }
        }
    }

    #[test]
    fn expansions_name_flags_of_the_table() {
        for flag in &FLAGS {
            let Kind::Expansion(words) = flag.kind else { continue };
            for word in words {
                let name = word.trim_start_matches('-').split('=').next().unwrap();
                assert!(find(name).or_else(|| find(name.strip_prefix("no")?)).is_some(), "{word} in --{}", flag.name);
            }
        }
    }
}
