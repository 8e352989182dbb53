//! Finding out in one run all that an offline build lacks.
//!
//! A repository that is missing hides whatever comes after its first `load`. So the workspace is read again and again,
//! each time with stubs for what has failed so far, until nothing new fails. That also shows which of them the
//! requested targets need, and which could stay stubs.

use std::collections::BTreeSet;
use std::fmt::Write;

use braze_core::{Error, ErrorKind, Name, NameSet, closest, pool, report};

use crate::{Download, Repositories};

const OTHER_WAYS: &str =
    "or use --distdir, --system_library, or --vendor_dir after 'braze vendor' where there is a network";

/// Loads and analyses the command's targets anew.
pub type Surveyor = Box<dyn Fn(&Assumptions) -> Option<SurveyPass> + Send + Sync>;

/// How a pass differs from the command that was typed.
#[derive(Default)]
pub struct Assumptions {
    /// The repositories that could not be made, for whatever reason. They are stubs.
    pub(crate) failed: NameSet,
    /// The user's stubs that a target is built from. They are tried, to learn what they would download.
    pub(crate) unstubbed: NameSet,
}

pub struct SurveyPass {
    pub repos: &'static Repositories,
    /// Whether it got as far as the targets. If not, no repository is known to be unneeded.
    pub has_analysed: bool,
}

#[derive(Default)]
struct Survey {
    downloads: BTreeSet<Download>,
    assumptions: Assumptions,
    /// The stubs that a target is built from, or whose values are computed with.
    needed: NameSet,
    /// Those of them that nothing at hand declares.
    undeclared: BTreeSet<Name>,
    misfits: Vec<Error>,
    has_analysed: bool,
}

impl Survey {
    /// Adds what one pass met, and says whether another could find more.
    fn learn(&mut self, pass: &Repositories) -> bool {
        self.downloads.extend(pass.downloads.all().into_iter().filter(Download::is_missing));
        let needed = pass.stand_ins.needed();
        self.undeclared.extend(pass.stand_ins.undeclared().intersection(&needed));
        self.needed.extend(needed);
        for misfit in pass.misfits.lock().iter() {
            if !self.misfits.contains(misfit) {
                self.misfits.push(misfit.clone());
            }
        }
        let Assumptions { failed, unstubbed } = &mut self.assumptions;
        let known = failed.len() + unstubbed.len();
        failed.extend(pass.failed.lock().iter());
        unstubbed.extend(pass.stand_ins.refused().difference(failed));
        failed.len() + unstubbed.len() > known
    }

    fn may_be_stub(&self, download: &Download) -> bool {
        self.has_analysed && self.assumptions.failed.contains(&download.owner) && !self.needed.contains(&download.owner)
    }
}

impl Repositories {
    /// Says how to find out more, should this run fail for want of a download.
    pub fn set_surveyor(&self, surveyor: Surveyor) {
        *self.surveyor.lock() = Some(surveyor);
    }

    pub(crate) fn explain_lacks(&self, errors: &mut Vec<Error>) {
        if errors.is_empty() || self.is_surveying() {
            return;
        }
        pool::settle();
        if !self.downloads.any_is_missing() && self.misfits.lock().is_empty() && self.stand_ins.refused().is_empty() {
            return;
        }
        let survey = self.survey();
        let missing: Vec<Download> = survey.downloads.iter().cloned().collect();
        self.downloads.note(&missing);
        errors.retain(|error| error.kind() != ErrorKind::Offline || missing.is_empty());
        for misfit in &survey.misfits {
            if !errors.iter().any(|error| error.hint() == misfit.hint()) {
                errors.push(misfit.clone());
            }
        }
        if !missing.is_empty() {
            errors.push(self.missing_message(&survey));
        }
    }

    fn survey(&self) -> Survey {
        let mut survey = Survey::default();
        let mut may_find_more = survey.learn(self);
        // Only once: the message may pass through several callers, and each asks for an explanation.
        let Some(surveyor) = self.surveyor.lock().take().filter(|_| self.options.offline) else { return survey };
        while may_find_more {
            report::progress("Looking for all that is not at hand");
            let Some(pass) = report::silently(|| surveyor(&survey.assumptions)) else { break };
            may_find_more = survey.learn(pass.repos);
            survey.has_analysed = pass.has_analysed;
        }
        survey
    }

    fn missing_message(&self, survey: &Survey) -> Error {
        let mut groups = Groups::default();
        for download in &survey.downloads {
            let group = if download.pip_requirement().is_some() {
                &mut groups.wheels
            } else if self.given_source(download.owner).is_some() {
                &mut groups.additional
            } else if survey.may_be_stub(download) {
                &mut groups.loaded
            } else {
                &mut groups.built
            };
            group.push(download);
        }
        let mut message = match survey.downloads.len() {
            1 => "--offline: 1 download is not at hand:".to_owned(),
            count => format!("--offline: {count} downloads are not at hand:"),
        };
        for (title, downloads) in [
            ("needed by the build", &groups.built),
            ("needed beside a source that was supplied", &groups.additional),
            ("only loaded so far, so that a stub will do", &groups.loaded),
        ] {
            if !downloads.is_empty() {
                _ = write!(message, "\n{title}:");
            }
            for download in downloads {
                _ = write!(message, "\n  {} ({})", download.owner, download.checksum_text());
                download.urls.iter().for_each(|url| _ = write!(message, "\n    {}", url));
            }
        }
        if !groups.wheels.is_empty() {
            _ = write!(message, "\nPython packages:\n  {}", groups.requirements().join(" "));
        }
        if !survey.undeclared.is_empty() {
            let names: Vec<&str> = survey.undeclared.iter().map(Name::as_str).collect();
            _ = write!(
                message,
                "\nneeded too, and declared by a repository that is missing or a stub:\n  {}",
                names.join(" ")
            );
        }
        Error::new(message).with_kind(ErrorKind::Offline).with_hint(self.remedies(&groups))
    }

    /// The lines to paste.
    fn remedies(&self, groups: &Groups) -> String {
        let mut lines = Vec::new();
        let (registry_files, sources): (Vec<&Download>, Vec<&Download>) =
            groups.built.iter().partition(|download| download.is_registry_file());
        if !sources.is_empty() {
            let folder = self.options.supplies.last_folder.as_ref();
            lines.push(match folder {
                Some(folder) => format!("put each that is needed in {}, as NAME/ or NAME.tar.gz", folder.display()),
                None => "put each that is needed in one folder, as NAME/ or NAME.tar.gz, and add".to_owned(),
            });
            lines.extend(folder.is_none().then(|| "  --repo_source_dir=FOLDER".to_owned()));
        }
        for download in sources {
            let listed: Vec<Name> = self.options.supplies.listed_names().collect();
            if let Some(similar) = closest(&download.owner, listed.iter().map(Name::as_str)) {
                lines.push(format!("  (is '{similar}' there meant to be '{}'?)", download.owner));
            }
        }
        if !registry_files.is_empty() {
            lines.push("for the modules, pass a copy of their registry".to_owned());
            lines.push("  --registry=file:///FOLDER".to_owned());
        }
        if !groups.additional.is_empty() {
            lines.push("put the files that a supplied source lacks in its folder, or in a --distdir".to_owned());
        }
        if !groups.loaded.is_empty() {
            let names: BTreeSet<&str> = groups.loaded.iter().map(|download| download.owner.as_str()).collect();
            lines.push("for those that are only loaded, do the same or add".to_owned());
            lines.push(format!("  --stub_repository={}", Vec::from_iter(names).join(",")));
        }
        if !groups.wheels.is_empty() {
            let folder = self.options.wheel_folders.last().map(|folder| folder.to_string_lossy());
            let quoted = folder.as_deref().map_or("WHEELS".into(), braze_core::shell::quote);
            lines.push("get the Python packages where there is a network".to_owned());
            lines.push(format!("  pip download --no-deps -d {quoted} {}", groups.requirements().join(" ")));
            lines.extend(folder.is_none().then(|| "and add\n  --wheel_dir=WHEELS".to_owned()));
        }
        lines.push(OTHER_WAYS.to_owned());
        lines.join("\n")
    }
}

/// The missing downloads, by what to do about them.
#[derive(Default)]
struct Groups<'a> {
    built: Vec<&'a Download>,
    /// Later downloads of a rule whose first one was supplied.
    additional: Vec<&'a Download>,
    loaded: Vec<&'a Download>,
    wheels: Vec<&'a Download>,
}

impl Groups<'_> {
    /// Each as one word of a command line.
    fn requirements(&self) -> Vec<String> {
        let requirements: BTreeSet<String> = self.wheels.iter().filter_map(|wheel| wheel.pip_requirement()).collect();
        requirements.iter().map(|requirement| braze_core::shell::quote(requirement).into_owned()).collect()
    }
}
