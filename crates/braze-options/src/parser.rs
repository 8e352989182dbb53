//! Words into flag values, with configs, aliases and expansion flags replaced where they stand.

use std::collections::BTreeMap;
use std::path::Path;

use braze_core::{Dialect, Error, Location, Result, bail, closest, did_you_mean, error, report};

use crate::rc::RcLine;
use crate::values::Setting;
use crate::{Command, Commands, Flag, FlagValue, FlagValues, Given, Kind, flag, without_secrets};

/// Configs that name each other twice over multiply; no real workspace comes near this.
const MOST_CONFIG_EXPANSIONS: usize = 1000;

/// `--//package:setting=value`. Only analysis knows the setting's type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StarlarkFlag {
    /// Written `--noLABEL`.
    pub is_negated: bool,
    pub label: String,
    /// `None` for a bare `--//package:setting`.
    pub value: Option<String>,
}

enum Item {
    Native(&'static Flag, FlagValue),
    Starlark(StarlarkFlag),
    Word(String),
}

/// One meaningful thing on a command line, and the rc line that it came from.
struct Entry {
    item: Item,
    origin: Option<Location>,
}

/// One use of one of Bazel's flags.
struct Use {
    flag: &'static Flag,
    value: FlagValue,
    origin: Option<Location>,
}

/// All that the words came to.
pub struct Parsed {
    pub flags: FlagValues,
    pub starlark_flags: Vec<StarlarkFlag>,
    pub words: Vec<String>,
    pub given: Vec<Given>,
}

#[derive(Default)]
pub struct Parser<'a> {
    /// `None` for startup options.
    command: Option<Command>,
    rc_lines: &'a [RcLine],
    /// Takes `--config` as a flag like any other.
    pub keeps_configs: bool,
    entries: Vec<Entry>,
    aliases: Vec<(String, String)>,
    open_configs: Vec<String>,
    expanded_configs: Vec<String>,
    announcements: Vec<&'a RcLine>,
}

impl<'a> Parser<'a> {
    pub fn new(command: Option<Command>, rc_lines: &'a [RcLine]) -> Self {
        Self { command, rc_lines, ..Self::default() }
    }

    /// Reads the rc lines that apply and then `arguments`, which so have the last word.
    pub fn parse(mut self, arguments: &[String], dialect: Dialect, root: &Path) -> Result<Parsed> {
        self.add_rc_lines(&self.lines_of(None))?;
        self.add_words(arguments, None)?;
        self.add_platform_config()?;
        let announcements = std::mem::take(&mut self.announcements);
        let parsed = self.finish(dialect, root)?;
        if parsed.flags[flag::ANNOUNCE_RC] {
            for line in announcements {
                announce(line);
            }
        }
        Ok(parsed)
    }

    fn place(&self) -> Commands {
        self.command.map_or(Commands::STARTUP, |command| Commands::of(&[command]))
    }

    fn lines_of(&self, config: Option<&str>) -> Vec<&'a RcLine> {
        let sections = self.command.map_or_else(|| vec!["startup"], Command::rc_sections);
        let lines = self.rc_lines;
        let of_section = |section| lines.iter().filter(move |line| line.section == section);
        sections.into_iter().flat_map(of_section).filter(|line| line.config.as_deref() == config).collect()
    }

    fn add_rc_lines(&mut self, lines: &[&'a RcLine]) -> Result<()> {
        for line in lines {
            self.announcements.push(line);
            self.add_words(&line.words, Some(line)).map_err(|error| error.at(line.location))?;
        }
        Ok(())
    }

    fn add_words(&mut self, words: &[impl AsRef<str>], line: Option<&RcLine>) -> Result<()> {
        let mut words = words.iter().map(AsRef::as_ref);
        while let Some(word) = words.next() {
            match word {
                "--" => {
                    for word in words.by_ref() {
                        self.push(Item::Word(word.to_owned()), line);
                    }
                }
                _ if word.starts_with('-') && word != "-" => self.add_flag(word, &mut words, line)?,
                _ => self.push(Item::Word(word.to_owned()), line),
            }
        }
        Ok(())
    }

    fn push(&mut self, item: Item, line: Option<&RcLine>) {
        self.entries.push(Entry { item, origin: line.map(|line| line.location) });
    }

    fn add_flag<'w>(
        &mut self,
        word: &'w str,
        rest: &mut impl Iterator<Item = &'w str>,
        line: Option<&RcLine>,
    ) -> Result<()> {
        if let Some(flag) = self.starlark_flag(word)? {
            self.push(Item::Starlark(flag), line);
            return Ok(());
        }
        let (flag, attached) = self.native_flag(word)?;
        let text = match attached {
            None if flag.takes_value() => Some(rest.next().ok_or_else(|| error!("Expected value after {word}"))?),
            attached => attached,
        };
        if let Some(text) = text
            && flag.name == flag::FLAG_ALIAS.name()
        {
            return self.add_alias(text);
        }
        if !flag.commands.overlaps(self.place()) {
            // `common` holds flags for whichever commands know them.
            let is_common = line.is_some_and(|line| line.section == "common") && flag.commands != Commands::STARTUP;
            return if is_common { Ok(()) } else { Err(self.misplaced(word, flag)) };
        }
        match (flag.kind, text) {
            (Kind::Expansion(words), None) => return self.add_words(words, line),
            (_, Some(config)) if flag.name == flag::CONFIG.name() && !self.keeps_configs => {
                return self.add_config(config);
            }
            _ => self.push(Item::Native(flag, flag.parse(text.unwrap_or("true"))?), line),
        }
        Ok(())
    }

    fn starlark_flag(&self, word: &str) -> Result<Option<StarlarkFlag>> {
        let Some((name, value)) = word.strip_prefix("--").map(split_value) else { return Ok(None) };
        let label_of = |name: &str| {
            if name.starts_with("//") || name.starts_with('@') {
                Some(name.to_owned())
            } else {
                self.aliases.iter().rfind(|(alias, _)| alias == name).map(|(_, label)| label.clone())
            }
        };
        Ok(match (label_of(name), name.strip_prefix("no").and_then(label_of)) {
            (Some(label), _) => Some(StarlarkFlag { label, value: value.map(str::to_owned), is_negated: false }),
            (None, Some(_)) if value.is_some() => bail!("Unexpected value after boolean option: {word}"),
            (None, label) => {
                label.map(|label| StarlarkFlag { label, value: Some("false".to_owned()), is_negated: true })
            }
        })
    }

    /// The flag that `word` names, and the value that it carries.
    fn native_flag<'w>(&self, word: &'w str) -> Result<(&'static Flag, Option<&'w str>)> {
        let Some((name, value)) = word.strip_prefix("--").map(split_value) else { return abbreviated(word) };
        if let Some(flag) = Flag::find(name) {
            return Ok((flag, value));
        }
        match name.strip_prefix("no").and_then(Flag::find) {
            None => Err(error!("Unrecognized option: {word}").with_optional_hint(self.suggestion(name))),
            Some(flag) if !matches!(flag.kind, Kind::Switch(_)) => {
                bail!("Illegal use of 'no' prefix on non-boolean option: {word}")
            }
            Some(_) if value.is_some() => bail!("Unexpected value after boolean option: {word}"),
            Some(flag) => Ok((flag, Some("false"))),
        }
    }

    fn suggestion(&self, typed: &str) -> Option<String> {
        let flags = || Flag::all().iter().filter(|flag| flag.commands.overlaps(self.place()));
        let negated =
            flags().filter(|flag| matches!(flag.kind, Kind::Switch(_))).map(|flag| format!("no{}", flag.name));
        let aliases = self.aliases.iter().map(|(alias, _)| alias.clone());
        let meant = closest(typed, flags().map(|flag| flag.name.to_owned()).chain(negated).chain(aliases))?;
        Some(format!("did you mean '--{meant}'?"))
    }

    fn misplaced(&self, word: &str, flag: &Flag) -> Error {
        let hint = match self.command {
            None => "it is not a startup option: put it after the command".to_owned(),
            Some(_) if flag.commands == Commands::STARTUP => "it is a startup option: put it before the command".into(),
            Some(command) => format!("'{command}' does not take it; 'braze help {command}' lists what it does"),
        };
        error!("Unrecognized option: {word}").with_hint(hint)
    }

    fn add_alias(&mut self, text: &str) -> Result<()> {
        match split_value(text) {
            (alias, Some(label)) if !alias.is_empty() && (label.starts_with("//") || label.starts_with('@')) => {
                self.aliases.push((alias.to_owned(), label.to_owned()));
                Ok(())
            }
            _ => Err(error!("invalid --flag_alias={text}").with_hint("write --flag_alias=NAME=//package:setting")),
        }
    }

    fn add_config(&mut self, config: &str) -> Result<()> {
        let lines = self.lines_of(Some(config));
        if lines.is_empty() {
            return Err(self.undefined_config(config));
        }
        if self.open_configs.iter().any(|open| open == config) {
            let chain = self.open_configs.join(" -> ");
            return Err(error!("Config expansion has a cycle: {chain} -> {config}").with_hint("remove one --config"));
        }
        if self.expanded_configs.len() == MOST_CONFIG_EXPANSIONS {
            bail!("--config expands more than {MOST_CONFIG_EXPANSIONS} times");
        }
        self.expanded_configs.push(config.to_owned());
        self.open_configs.push(config.to_owned());
        self.add_rc_lines(&lines)?;
        self.open_configs.pop();
        Ok(())
    }

    fn undefined_config(&self, config: &str) -> Error {
        let hint = match self.rc_lines.iter().find(|line| line.config.as_deref() == Some(config)) {
            Some(line) => Some(format!("{} defines it only for '{}'", line.location, line.section)),
            None => did_you_mean(config, self.rc_lines.iter().filter_map(|line| line.config.as_deref())),
        };
        error!("Config value '{config}' is not defined in any .rc file").with_optional_hint(hint)
    }

    /// The config named after the system takes the place of the last flag that switches it on.
    fn add_platform_config(&mut self) -> Result<()> {
        let name = flag::ENABLE_PLATFORM_SPECIFIC_CONFIG.name();
        let is_switch = |entry: &Entry| matches!(entry.item, Item::Native(flag, _) if flag.name == name);
        let Some(position) = self.entries.iter().rposition(is_switch) else { return Ok(()) };
        let is_on = matches!(self.entries[position].item, Item::Native(_, FlagValue::Bool(true)));
        if is_on && !self.lines_of(Some(std::env::consts::OS)).is_empty() {
            let later = self.entries.split_off(position + 1);
            self.add_config(std::env::consts::OS)?;
            self.entries.extend(later);
        }
        Ok(())
    }

    fn finish(self, dialect: Dialect, root: &Path) -> Result<Parsed> {
        let mut parsed = Parsed {
            flags: FlagValues::new(dialect),
            starlark_flags: Vec::new(),
            words: Vec::new(),
            given: Vec::new(),
        };
        let mut uses: BTreeMap<&str, Vec<Use>> = BTreeMap::new();
        let mut rc_words = Vec::new();
        for Entry { item, origin } in self.entries {
            match item {
                Item::Native(flag, value) => {
                    parsed.given.push(Given::native(flag, &value, origin.is_none()));
                    let value = with_workspace(flag, value, root);
                    uses.entry(flag.name).or_default().push(Use { flag, value, origin });
                }
                Item::Starlark(flag) => {
                    parsed.given.push(Given::starlark(&flag, origin.is_none()));
                    parsed.starlark_flags.push(flag);
                }
                Item::Word(word) if origin.is_some() => rc_words.push(word),
                Item::Word(word) => parsed.words.push(word),
            }
        }
        for uses in uses.values() {
            parsed.flags.insert(combine(uses)?);
        }
        // Last, so that an rc file's negative patterns subtract from what the command line asks for.
        parsed.words.extend(rc_words);
        Ok(parsed)
    }
}

/// What all the uses of one flag, of which there is at least one, come to.
fn combine(uses: &[Use]) -> Result<Setting> {
    let last = &uses[uses.len() - 1];
    let counted = if last.flag.repeats { uses } else { std::slice::from_ref(last) };
    let mut value = FlagValue::Unset;
    for one in counted {
        last.flag.accumulate(&mut value, one.value.clone());
    }
    Setting::new(last.flag, value, last.origin).map_err(|of_all| {
        // Blame the use that is wrong, on its own line.
        counted.iter().find_map(|one| Setting::new(one.flag, one.value.clone(), one.origin).err()).unwrap_or(of_all)
    })
}

fn split_value(text: &str) -> (&str, Option<&str>) {
    text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value)))
}

/// `-k`, `-k-` for its opposite, and `-j8` for `-j 8`.
fn abbreviated(word: &str) -> Result<(&'static Flag, Option<&str>)> {
    let mut letters = word[1..].chars();
    let letter = letters.next();
    match (Flag::all().iter().find(|flag| letter.is_some() && flag.abbreviation == letter), letters.as_str()) {
        (Some(flag), "") => return Ok((flag, None)),
        (Some(flag), "-") if !flag.takes_value() => return Ok((flag, Some("false"))),
        (Some(flag), count) if flag.takes_value() && count.parse::<u32>().is_ok() => return Ok((flag, Some(count))),
        _ => {}
    }
    let hint = match Flag::find(split_value(&word[1..]).0) {
        Some(_) => Some(format!("did you mean '-{word}'?")),
        None => word.contains(['/', ':']).then(|| format!("negative target patterns go after '--': -- //... {word}")),
    };
    Err(error!("Invalid options syntax: {word}").with_optional_hint(hint))
}

/// Flags that name folders and files may start them with `%workspace%`; a compiler's flags keep that text.
fn with_workspace(flag: &Flag, value: FlagValue, root: &Path) -> FlagValue {
    let expand = |text: String| text.replace("%workspace%", &root.to_string_lossy());
    match value {
        _ if flag.in_configuration() || flag.help().is_none() => value,
        FlagValue::Text(text) => FlagValue::Text(expand(text)),
        FlagValue::List(items) => FlagValue::List(items.into_iter().map(expand).collect()),
        _ => value,
    }
}

fn announce(line: &RcLine) {
    let config = line.config.as_ref().map_or(String::new(), |config| format!(":{config}"));
    let words = without_secrets(&line.words);
    report::info(format_args!("{}: {}{config} {}", line.location, line.section, words.join(" ")));
}
