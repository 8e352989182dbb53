//! Flags that follow from a platform, and the platform that follows from flags: a platform's `flags` attribute and the
//! `platform_mappings` file.

use std::io::Read;
use std::path::Path;

use braze_core::{Error, Label, Location, Name, Result, bail, error, name};
use braze_load::LabelContext;
use braze_options::{Flag, flag};

use super::settings::{read_setting, set_setting};
use super::{Configurations, Options};
use crate::flag_labels::{self, canonical};

const DEFAULT_FILE: &str = "platform_mappings";

/// Each entry is a platform with some flags.
#[derive(Default)]
pub(super) struct Mappings {
    /// The platform sets the flags.
    to_flags: Vec<(Label, Vec<Name>)>,
    /// The first entry whose flags all hold gives the platform.
    from_flags: Vec<(Label, Vec<Name>)>,
}

impl Mappings {
    fn parse(text: &str, path: &Path, context: LabelContext) -> Result<Self> {
        let mut mappings = Self::default();
        let (mut section, mut waiting) = ("", Vec::new());
        for (number, line) in (1..).zip(text.lines().map(str::trim)) {
            let here = |error: Error| error.at(Location { line: number, ..Location::whole_file(path) });
            match (section, line.starts_with("--"), mappings.to_flags.last_mut()) {
                _ if line.is_empty() || line.starts_with('#') => {}
                _ if matches!(line, "platforms:" | "flags:") => section = line,
                ("platforms:", true, Some((_, flags))) => flags.push(name(line)),
                ("platforms:", false, _) => mappings.to_flags.push((context.parse(line).map_err(here)?, Vec::new())),
                ("flags:", true, _) => waiting.push(name(line)),
                ("flags:", false, _) if !waiting.is_empty() => {
                    mappings.from_flags.push((context.parse(line).map_err(here)?, std::mem::take(&mut waiting)));
                }
                _ => {
                    let hint = "under 'platforms:' write a platform and then its flags; under 'flags:' the reverse";
                    return Err(here(error!("'{line}' is out of place").with_hint(hint)));
                }
            }
        }
        match waiting.last() {
            Some(flag) => Err(error!("no platform follows '{flag}'").at(Location::whole_file(path))),
            None => Ok(mappings),
        }
    }
}

impl Configurations {
    /// Applies the flags of the platform that `options` are for.
    pub(super) fn apply_platform_flags(&self, options: &mut Options) -> Result<()> {
        let label = self.graph.target_platform_label(&options.flags)?;
        let platform = self.graph.platform(label)?;
        let applied = match self.mappings()?.to_flags.iter().find(|(mapped, _)| *mapped == label) {
            Some((_, flags)) if platform.flags.is_empty() => self.apply_mapped_flags(flags, options),
            _ => self.apply_flags(&platform.flags, options),
        };
        applied.map_err(|error| error.context(format_args!("in the flags of platform {label}")))
    }

    /// Gives `options`, for which nobody has chosen a platform, the one that their flags map to, or else the host's.
    pub(super) fn infer_platform(&self, options: &mut Options) -> Result<()> {
        let mut chosen = self.graph.host_platform_label(&options.flags)?;
        for (platform, flags) in &self.mappings()?.from_flags {
            let mut with_flags = options.clone();
            self.apply_mapped_flags(flags, &mut with_flags)
                .map_err(|error| error.context("in the platform mappings"))?;
            if with_flags == *options {
                chosen = *platform;
                break;
            }
        }
        options.flags.set(flag::PLATFORMS, vec![canonical(chosen)]);
        Ok(())
    }

    fn mappings(&self) -> Result<&Mappings> {
        self.mappings.get_or_init(|| self.read_mappings()).as_ref().map_err(Clone::clone)
    }

    fn read_mappings(&self) -> Result<Mappings> {
        let chosen = self.invocation.flags[flag::PLATFORM_MAPPINGS].as_deref();
        let path = self.invocation.workspace_root.join(chosen.unwrap_or(DEFAULT_FILE));
        let mut decoded = Vec::new();
        let read = self.loader.observer.read(&path);
        match read.and_then(|bytes| braze_core::text::decoder(&bytes[..]).read_to_end(&mut decoded)) {
            Ok(_) => Mappings::parse(&String::from_utf8_lossy(&decoded), &path, flag_labels::context(self.loader)?),
            Err(cause) if chosen.is_none() && cause.kind() == std::io::ErrorKind::NotFound => Ok(Mappings::default()),
            Err(cause) => Err(Error::io("read the platform mappings", &path, &cause)),
        }
    }

    fn apply_mapped_flags(&self, flags: &[Name], options: &mut Options) -> Result<()> {
        let context = flag_labels::context(self.loader)?;
        self.apply_flags(&flags.iter().map(|flag| (*flag, context)).collect::<Vec<_>>(), options)
    }

    fn apply_flags(&self, flags: &[(Name, LabelContext)], options: &mut Options) -> Result<()> {
        let is_setting = |key: &str| key.starts_with(['/', '@']);
        let mut settings = Vec::new();
        for (flag, context) in flags {
            let Some(flag) = flag.strip_prefix("--") else { bail!("'{flag}' does not start with --") };
            let (key, text) = flag.split_once('=').map_or((flag, None), |(key, text)| (key, Some(text)));
            let negated =
                key.strip_prefix("no").filter(|key| text.is_none() && (is_setting(key) || Flag::find(key).is_some()));
            let (key, text) = negated.map_or((key, text), |key| (key, Some("false")));
            if is_setting(key) {
                read_setting(self.loader, context.parse(key)?, text, &mut settings)?;
            } else {
                options.flags.set_text(key, text.unwrap_or("true"))?;
            }
        }
        for (rule, value) in settings {
            set_setting(&mut options.settings, rule, value);
        }
        Ok(())
    }
}
