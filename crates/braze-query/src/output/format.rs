//! The values of `--output` that each command has.

use braze_core::{Result, did_you_mean, error};
use braze_options::{FlagValues, Transitions, flag};

use super::message::Encoding;

#[derive(Clone, Copy)]
pub enum Format {
    Label,
    LabelKind,
    Location,
    Package,
    /// Picks between the lengths of two paths from a root.
    Rank(fn(usize, usize) -> usize),
    Build,
    Graph,
    Xml,
    Files,
    Starlark,
    Transitions,
    Messages(Encoding),
}

#[derive(Clone, Copy)]
pub enum ActionFormat {
    Text,
    Summary,
    Commands,
    Messages(Encoding),
}

impl Format {
    pub fn of_query(flags: &FlagValues) -> Result<Self> {
        let own = [
            ("location", Self::Location),
            ("package", Self::Package),
            ("minrank", Self::Rank(usize::min)),
            ("maxrank", Self::Rank(usize::max)),
            ("xml", Self::Xml),
            ("streamed_proto", Self::Messages(Encoding::WireElements)),
            ("streamed_jsonproto", Self::Messages(Encoding::JsonLines)),
        ];
        choose(flags, &[&Self::SHARED[..], &own].concat())
    }

    pub fn of_cquery(flags: &FlagValues) -> Result<Self> {
        let own = [
            ("files", Self::Files),
            ("starlark", Self::Starlark),
            ("streamed_proto", Self::Messages(Encoding::WireContainers)),
            ("transitions", Self::Transitions),
        ];
        let shows_transitions = flags[flag::TRANSITIONS] != Transitions::None;
        match choose(flags, &[&Self::SHARED[..], &own].concat())? {
            Self::Label if shows_transitions => Ok(Self::Transitions),
            Self::Transitions if !shows_transitions => {
                Err(error!("--output=transitions needs a level of detail")
                    .with_hint("write --transitions=lite or =full"))
            }
            format => Ok(format),
        }
    }

    const SHARED: [(&str, Self); 7] = [
        ("label", Self::Label),
        ("label_kind", Self::LabelKind),
        ("build", Self::Build),
        ("graph", Self::Graph),
        ("proto", Self::Messages(Encoding::Wire)),
        ("jsonproto", Self::Messages(Encoding::Json)),
        ("textproto", Self::Messages(Encoding::Text)),
    ];
}

impl ActionFormat {
    pub fn of_aquery(flags: &FlagValues) -> Result<Self> {
        let all = [
            ("text", Self::Text),
            ("summary", Self::Summary),
            ("commands", Self::Commands),
            ("proto", Self::Messages(Encoding::Wire)),
            ("jsonproto", Self::Messages(Encoding::Json)),
            ("textproto", Self::Messages(Encoding::Text)),
            ("streamed_proto", Self::Messages(Encoding::WireContainers)),
        ];
        choose(flags, &all)
    }
}

/// The first is the default.
fn choose<T: Copy>(flags: &FlagValues, formats: &[(&str, T)]) -> Result<T> {
    let asked = flags[flag::OUTPUT].as_deref().unwrap_or(formats[0].0);
    formats.iter().find(|(name, _)| *name == asked).map(|(_, format)| *format).ok_or_else(|| {
        let names: Vec<_> = formats.iter().map(|(name, _)| *name).collect();
        error!("Invalid output format '{asked}'. Valid values are: {}", names.join(", "))
            .with_optional_hint(did_you_mean(asked, names))
    })
}
