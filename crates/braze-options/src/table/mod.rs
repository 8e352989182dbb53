//! The table of flags: every one of Bazel 3.7 to 9, and braze's own. It drives parsing, help and completion.
//!
//! The implemented ones are in [`crate::flag`]. The others are here, by what braze does about them; every group must say.
//!
//! The compiler joins the groups and builds the index, so a run pays only for the flags that it looks at.

pub mod define;
mod dependent;
mod ignored;
mod machinery;
mod other_platforms;
mod refused;
mod retired;
mod shorthands;
mod skipped;

use std::sync::OnceLock;

use braze_core::Dialect;

use self::define::Group;
use crate::values::Setting;
use crate::{Commands, Flag, FlagValue, Handling, Stage};

const PARTS: &[&[&[Group]]] = &[
    &crate::flag::PARTS,
    &[shorthands::GROUPS, refused::GROUPS, ignored::GROUPS, skipped::GROUPS],
    &[dependent::GROUPS, machinery::GROUPS, other_platforms::GROUPS, retired::GROUPS],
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
    each!(part in PARTS => each!(file in part => each!(group in file => count += group.flags.len())));
    count
};

pub static FLAGS: [Flag; COUNT] = {
    let (handling, stage, commands) = (Handling::Refused, Stage::Execution, Commands::EVERY);
    let mut flags = [Flag { handling, stage, commands, index: 0, definition: define::text("") }; COUNT];
    let mut index = 0;
    each!(part in PARTS => each!(file in part => each!(group in file => each!(definition in group.flags => {
        let Group { handling, stage, commands, .. } = *group;
        flags[index] = Flag { handling, stage, commands, index: index as u16, definition: *definition };
        index += 1;
    }))));
    flags
};

const SLOTS: usize = (2 * COUNT).next_power_of_two();
const VACANT: u16 = u16::MAX;

/// Positions in [`FLAGS`], by open addressing on the hash of each present and former name.
static INDEX: [u16; SLOTS] = {
    const fn insert(index: &mut [u16; SLOTS], name: &str, flag: &Flag) {
        let mut slot = first_slot(name);
        while index[slot] != VACANT {
            let other = FLAGS[index[slot] as usize].definition.name;
            // The message is the name of a flag that is in the table twice.
            assert!(!other.eq_ignore_ascii_case(name), "{}", name);
            slot = (slot + 1) % SLOTS;
        }
        index[slot] = flag.index;
    }
    let mut index = [VACANT; SLOTS];
    each!(flag in FLAGS => {
        insert(&mut index, flag.definition.name, flag);
        each!(name in flag.definition.old_names => insert(&mut index, name, flag));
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

pub fn default_setting(flag: &Flag, dialect: Dialect) -> &'static Setting {
    static PARSED: [[OnceLock<Box<Setting>>; MOST_CHANGES + 1]; COUNT] =
        [const { [const { OnceLock::new() }; MOST_CHANGES + 1] }; COUNT];
    let index = usize::from(flag.index);
    let changes = flag.later_defaults.partition_point(|(major, _)| *major <= dialect.major);
    PARSED[index][changes].get_or_init(|| {
        let value = match flag.default_text(dialect) {
            Some(text) => flag.parse(text),
            None if flag.is_list() => Ok(FlagValue::List(Vec::new())),
            None => Ok(FlagValue::Unset),
        };
        let setting = value.and_then(|value| Setting::new(&FLAGS[index], value, None));
        Box::new(setting.expect("a test holds that every default parses"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Kind;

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
            for text in flag.accepted {
                flag.parse(text).unwrap();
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
