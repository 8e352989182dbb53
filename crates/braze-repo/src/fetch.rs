//! Making the folder of a repository, unless it is there already and nothing that it was made from has changed.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use braze_core::observed::PathKind;
use braze_core::{Digest, Error, Frame, Hasher, Location, Name, Result, error, name, report, sibling_layout};
use braze_options::flag;
use braze_starlark::Value;

use crate::activity::Activity;
use crate::context::{RepositoryCtx, Work, resolved};
use crate::options::Refetch;
use crate::record::{Input, Record};
use crate::rule::Spec;
use crate::supply::{self, Supply};
use crate::turn::Turn;
use crate::{Download, Repositories, bundled, disk};

/// What a marker holds while its repository is being made, so that an interruption at any point is harmless.
const UNFINISHED: &[u8] = b"unfinished";
/// What `echo >MARKER` leaves. With it a packager, such as nixpkgs, vouches for a folder that was fetched elsewhere.
const VOUCHED_FOR: &[u8] = b"\n";
/// The folder of the output base for what a survey makes and no build may use.
const SURVEY: &str = "survey";
/// The file in the output base that stands for the life of Bazel's server, and that `shutdown` deletes.
pub const SERVER_LIFE: &str = "server-life";

/// Where a repository comes from.
#[derive(Clone)]
pub enum Source {
    Rule(Arc<Spec>),
    /// A folder of the user's, and the flag or line that names it.
    Folder(PathBuf, String),
    Bundled(&'static str),
}

impl Source {
    /// braze's own in place of one that the workspace asks for.
    pub fn stand_by(declared: &str, folder: &'static str) -> Self {
        report::warning(format_args!(
            "@{declared} is not at hand under --offline, so braze's own is used in its place"
        ));
        Self::Bundled(folder)
    }

    /// Whether it is the same on every machine, so that a copy from elsewhere can serve.
    pub fn is_portable(&self) -> bool {
        matches!(self, Self::Rule(spec) if !spec.rule.needs_only_this_machine() && !spec.rule.configures)
    }
}

pub struct Fetched {
    pub root: PathBuf,
    /// Changes whenever the repository is made from something else.
    pub key: Digest,
    /// Its folder in `bundled`, if it is braze's own.
    pub bundle: Option<&'static str>,
    /// Whether pip has put its wheels at the top of the folder.
    pub has_wheels: bool,
}

/// A repository's folder, and the file beside it that says what it was made from.
struct Place {
    folder: PathBuf,
    marker: PathBuf,
}

impl Place {
    fn new(parent: &Path, repo: Name) -> Self {
        Self { folder: parent.join(repo.as_str()), marker: parent.join(format!("@{repo}.marker")) }
    }

    /// The marker must outlast the folder, as it says that the folder is unfinished.
    fn clear(&self) {
        drop(disk::remove(&self.folder).and_then(|_| disk::remove(&self.marker)));
    }

    fn has_marker(&self, contents: &[u8]) -> bool {
        std::fs::read(&self.marker).is_ok_and(|found| found == contents)
    }
}

impl Repositories {
    /// The folder of a repository, which is fetched if need be.
    pub fn root(&'static self, repo: Name) -> Result<PathBuf> {
        if repo.is_empty() {
            return Ok(self.options.workspace_root.clone());
        }
        Ok(self.fetch(repo)?.root.clone())
    }

    pub(crate) fn fetch(&'static self, repo: Name) -> Result<Arc<Fetched>> {
        self.fetched.get(&repo, || {
            if let Some(hollow) = self.make_hollow(repo) {
                return Ok(Arc::new(hollow));
            }
            let mut fetched = self.source(repo).and_then(|source| self.make(repo, &source));
            if fetched.is_err()
                && self.downloads.is_missing_for(repo)
                && let Some(fallback) = self.fallback(repo)
            {
                self.downloads.forget_missing(repo);
                fetched = self.make(repo, &fallback);
            }
            if fetched.is_err() {
                self.failed.lock().insert(repo);
            }
            fetched.map(Arc::new)
        })
    }

    /// In a survey, a missing repository as its rule makes it from an empty archive. That is of use if the rule brings
    /// a BUILD file, which names what the repository needs in turn.
    fn make_hollow(&'static self, repo: Name) -> Option<Fetched> {
        if !self.stand_ins.is_assumed(repo) {
            return None;
        }
        let Ok(Some(Source::Rule(spec))) = self.declared_source(repo) else { return None };
        let survey = self.options.output_base.join(SURVEY);
        let (root, nothing) = (survey.join(repo.as_str()), survey.join("@nothing"));
        disk::remove(&root).and_then(|_| disk::create_folder(&nothing)).ok()?;
        self.run_rule(repo, &spec, Supply::hollow(nothing), &root).ok()?;
        let has_build_file = ["BUILD.bazel", "BUILD"].iter().any(|file| root.join(file).is_file());
        has_build_file.then(|| Fetched { root, key: Digest::default(), bundle: None, has_wheels: false })
    }

    fn make(&'static self, repo: Name, source: &Source) -> Result<Fetched> {
        let supply = self.options.supplies.of(&self.aliases(repo).collect::<Vec<_>>())?;
        if !matches!(source, Source::Rule(_)) && !supply.added_patches.is_empty() && !self.is_surveying() {
            return Err(error!("--repo_patch names '{repo}', which is not fetched but used as it is")
                .with_hint("supply it with --repo_source, which patches a copy"));
        }
        let key = self.key(source, &supply)?;
        let mut place = Place::new(&self.options.output_base.join("external"), repo);
        let _turn = Turn::on(&self.options.output_base, &format!("@{repo}"))?;
        let record = match self.usable_record(repo, source, &place, key)? {
            Some(record) => record,
            None => {
                if self.options.is_guest && place.folder.exists() && !place.has_marker(UNFINISHED) {
                    return Err(self.in_use(repo, &place.marker));
                }
                // What a survey makes of its stubs must not replace a repository that a real run has made.
                if self.is_surveying() && (place.folder.exists() || self.is_stub(repo)) {
                    place = Place::new(&self.options.output_base.join(SURVEY), repo);
                }
                disk::write(&place.marker, UNFINISHED, false)?;
                if matches!(source, Source::Rule(spec) if spec.rule.is_local) && place.folder.exists() {
                    disk::discard(&place.folder, &self.options.output_base.join("discarded"));
                }
                disk::remove(&place.folder)?;
                let mut record = self.fill(repo, source, supply, &place.folder).inspect_err(|_| place.clear())?;
                record.write(&place.marker, key)?;
                record
            }
        };
        // A stored graph must not outlive a change that a run with other flags makes to this folder.
        drop(self.observer.read(&place.marker));
        self.downloads.note(&record.downloads);
        let root = place.folder.read_link().unwrap_or(place.folder);
        self.observer.kind(&root);
        let bundle = if let Source::Bundled(folder) = source { Some(*folder) } else { None };
        let has_wheels = matches!(source, Source::Rule(spec) if spec.pip_requirement().is_some());
        Ok(Fetched { root, key: record.digest(), bundle, has_wheels })
    }

    /// The record of the folder that is there, unless it must be made anew.
    fn usable_record(&'static self, repo: Name, source: &Source, place: &Place, key: Digest) -> Result<Option<Record>> {
        let is_there = place.folder.is_dir() && !place.has_marker(UNFINISHED);
        if is_there && !self.must_refetch(repo, source) {
            if let Some(record) = Record::read_current(&place.marker, key, self) {
                return Ok(Some(record));
            }
            if source.is_portable() && place.has_marker(VOUCHED_FOR) {
                report::info(format_args!("@{repo} is used as it is, since its marker file has been emptied"));
                return Ok(Some(Record::default()));
            }
        }
        let would_fetch = matches!(source, Source::Rule(spec) if !spec.rule.needs_only_this_machine());
        if self.options.flags[flag::FETCH] || !would_fetch {
            return Ok(None);
        }
        if !is_there {
            return Err(error!("External repository @{repo} not found and fetching repositories is disabled")
                .with_hint("run 'braze fetch' on the same targets first, or leave out --nofetch"));
        }
        report::warning(
            error!("External repository '{repo}' is not up-to-date and fetching is disabled")
                .with_hint("to update it, leave out --nofetch"),
        );
        // The next run must say so too.
        self.observer.unsettled(&place.marker);
        Ok(Some(Record::default()))
    }

    fn must_refetch(&self, repo: Name, source: &Source) -> bool {
        // For a guest, the command that it runs beside has just run the local rules.
        if self.is_surveying() || self.options.is_guest {
            return false;
        }
        let rule = if let Source::Rule(spec) = source { Some(&spec.rule) } else { None };
        let is_asked = match &self.options.refetch {
            Refetch::None => false,
            Refetch::Configuring => rule.is_some_and(|rule| rule.configures),
            Refetch::All => true,
        };
        let only = &self.options.flags[flag::ONLY];
        let is_chosen = only.is_empty() || only.iter().any(|chosen| repo == chosen.trim_start_matches('@'));
        (is_asked && is_chosen) || rule.is_some_and(|rule| rule.is_local)
    }

    fn key(&'static self, source: &Source, supply: &Supply) -> Result<Digest> {
        let mut hasher = Hasher::default();
        match source {
            Source::Folder(path, _) => hasher.field(path.as_os_str().as_encoded_bytes()),
            Source::Bundled(folder) => {
                hasher.field(folder).digest(&bundled::digest()).field(program()?.as_os_str().as_encoded_bytes())
            }
            Source::Rule(spec) => {
                let code = spec.rule.name.file().map(|file| self.code_digest(file)).transpose()?;
                let options = &self.options;
                hasher.digest(&code.unwrap_or_default()).field(spec.rule.name.name());
                if sibling_layout::is_on() {
                    // A rule may write a label's `workspace_root` into its files.
                    hasher.field("sibling layout");
                }
                hasher.field(format!("{:?}", (&spec.values, supply, options.semantics(), &options.workspace_root)))
            }
        };
        Ok(hasher.finish())
    }

    fn fill(&'static self, repo: Name, source: &Source, supply: Supply, folder: &Path) -> Result<Record> {
        match source {
            Source::Rule(spec) => return self.run_rule(repo, spec, supply, folder),
            Source::Folder(path, origin) if self.observer.kind(path) != PathKind::Directory => {
                return Err(error!(
                    "{origin} names {} for the repository '{repo}', which is not a folder",
                    path.display()
                ));
            }
            Source::Folder(path, _) => disk::link(path, folder)?,
            Source::Bundled(bundle) => bundled::unpack(bundle, folder, &program()?, &self.options.output_base)?,
        }
        Ok(Record::default())
    }

    fn run_rule(&'static self, repo: Name, spec: &Spec, supply: Supply, folder: &Path) -> Result<Record> {
        let _shown = Activity::start(format!("Fetching repository {repo}"));
        if spec.rule.is_local {
            self.depend_on_server_life()?;
        }
        disk::create_folder(folder)?;
        let is_supplied = supply.source.is_some();
        let work = Work::new(self, repo, folder, supply);
        for variable in &spec.rule.environ {
            work.depend_on(Input::Variable(variable.clone()));
        }
        let ctx = RepositoryCtx::new(work.clone(), spec);
        let mut thread = self.loader().thread();
        let outcome = thread.call(&spec.rule.implementation, [ctx.into()], Vec::new());
        if let Ok(returned) = &outcome {
            // A supplied source has no checksum or commit to pin.
            resolved::note(repo, spec, if is_supplied { &Value::None } else { returned }, &thread);
        }
        if let Some(requirement) = spec.pip_requirement() {
            self.account_for_pip(&work, Download::of_pip(repo, requirement), folder, outcome.is_ok());
        }
        let what = format!("error during the fetch of repository '{repo}'");
        let record = work.finish(outcome.map(drop), |error| blame(error, &what, spec.rule.name.name(), spec.location));
        if let Err(error) = &record
            && work.has_misfits()
        {
            self.misfits.lock().push(error.clone());
        }
        record
    }

    /// pip's downloads pass braze by, so what it took or lacked is told from the outside.
    fn account_for_pip(&self, work: &Work, requirement: Download, folder: &Path, has_succeeded: bool) {
        let wheel_folders = &self.options.wheel_folders;
        if has_succeeded {
            for wheel in supply::wheels_in(folder) {
                for original in wheel_folders.iter().map(|from| from.join(wheel.file_name().unwrap_or_default())) {
                    work.depend_on(Input::LocalDownload(original));
                }
            }
        } else if self.options.offline && (work.was_cut_off() || wheel_folders.is_empty()) {
            work.note_download(requirement);
        }
    }

    /// Bazel runs a `local` rule again when its server restarts, so a stored graph must end with `shutdown` or a reboot.
    fn depend_on_server_life(&self) -> Result<()> {
        drop(self.observer.read(Path::new("/proc/sys/kernel/random/boot_id")));
        let life = self.options.output_base.join(SERVER_LIFE);
        self.server_life
            .get_or_init(|| {
                if !life.exists() {
                    disk::write(&life, format!("{:?}\n", SystemTime::now()).as_bytes(), false)?;
                }
                self.observer.read(&life).map(drop).map_err(|cause| Error::io("read", &life, &cause))
            })
            .clone()
    }
}

/// Says what failed, and where it was declared. The inside of braze's own rules is of no use to the reader.
pub fn blame(error: Error, what: &str, kind: &str, declared: Location) -> Error {
    let is_ours = |location: Location| location.file.contains("/external/bazel_tools/");
    let mut blamed = error!("{what}: {}", error.message())
        .with_kind(error.kind())
        .with_optional_hint(error.hint().map(str::to_owned));
    let frames: Vec<_> = error.frames().iter().filter(|frame| !is_ours(frame.location)).copied().collect();
    let place = error.location().filter(|location| !is_ours(*location)).or(frames.first().map(|frame| frame.location));
    if let Some(place) = place {
        let declaration = Frame { function: name(kind), location: declared };
        blamed = frames.into_iter().chain([declaration]).fold(blamed.at(place), Error::with_frame);
    }
    blamed.at(declared)
}

fn program() -> Result<PathBuf> {
    std::env::current_exe().map_err(|cause| error!("cannot find the running program: {cause}"))
}
