//! Downloading and unpacking.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use braze_core::{Digest, Error, Result, bail, error, pool, report};
use braze_fetch::archive::{self, Layout};
use braze_fetch::{Checksum, Request};
use braze_starlark::{Args, Object, Struct, Thread, Value, methods};
use indexmap::IndexMap;

use super::Work;
use crate::record::Input;
use crate::{Download, disk};

/// A download that was started with `block = False`.
#[derive(Default)]
pub struct Pending(OnceLock<Result<Value>>);

impl Pending {
    pub fn outcome(&self) -> Result<Value> {
        pool::blocking(|| self.0.wait().clone())
    }

    fn wait(&self, _: &mut Thread, args: Args) -> Result<Value> {
        args.finish().and_then(|()| self.outcome())
    }
}

impl Object for Pending {
    fn type_name(&self) -> &'static str {
        "PendingDownload"
    }

    methods!(wait);
}

/// The parameters that both kinds of download share.
struct Order {
    request: Request,
    may_fail: bool,
}

impl Order {
    /// Takes the parameters from `allow_fail` on.
    fn read(urls: &Value, sha256: &str, args: &mut Args) -> Result<Self> {
        let urls: Vec<String> = urls.as_str().map_or_else(|| urls.unpack("url"), |url| Ok(vec![url.to_owned()]))?;
        let (may_fail, canonical_id) = (args.or("allow_fail", false)?, args.or_default("canonical_id")?);
        let logins: IndexMap<String, IndexMap<String, String>> = args.or_default("auth")?;
        let mut headers = Vec::new();
        for (name, values) in args.or_default::<IndexMap<String, Value>>("headers")? {
            let values: Vec<String> =
                values.as_str().map_or_else(|| values.unpack("headers"), |one| Ok(vec![one.to_owned()]))?;
            headers.extend(values.into_iter().map(|value| (name.clone(), value)));
        }
        let checksum = match (sha256, args.named_or_default::<String>("integrity")?.as_str()) {
            ("", "") => None,
            (hex, "") => Some(Checksum::from_sha256(hex)?),
            ("", integrity) => Some(Checksum::from_integrity(integrity)?),
            _ => bail!("give either sha256 or integrity, not both"),
        };
        if urls.is_empty() && checksum.is_none() {
            bail!("there is no URL to download from");
        }
        let authorization = logins.into_iter().filter_map(|(url, login)| Some((url, authorization(&login)?))).collect();
        Ok(Self { request: Request { urls, checksum, canonical_id, headers, authorization }, may_fail })
    }

    fn conclude(&self, outcome: Result<Checksum>) -> Result<Value> {
        let fields = match outcome {
            Ok(checksum) => {
                let sha256 = (checksum.kind() == "sha256").then(|| ("sha256", checksum.hex().into()));
                [("success", true.into()), ("integrity", checksum.integrity().into())]
                    .into_iter()
                    .chain(sha256)
                    .collect()
            }
            Err(error) if self.may_fail => vec![("success", false.into()), ("error", error.message().into())],
            Err(error) => return Err(error),
        };
        Ok(Struct::new(fields).into())
    }
}

fn authorization(login: &IndexMap<String, String>) -> Option<String> {
    let field = |name: &str| login.get(name).map(String::as_str);
    let (user, password) = (field("login").unwrap_or_default(), field("password").unwrap_or_default());
    match field("type")? {
        "basic" => Some(braze_fetch::basic_authorization(user, password)),
        "pattern" => Some(field("pattern")?.replace("<login>", user).replace("<password>", password)),
        _ => None,
    }
}

/// Takes the prefix under either spelling, and the keywords that go with it.
fn layout(args: &mut Args) -> Result<Layout> {
    let (new, old): (String, String) = (args.or_default("strip_prefix")?, args.named_or_default("stripPrefix")?);
    Ok(Layout {
        strip_prefix: if new.is_empty() { old } else { new },
        strip_components: args.named_or::<u32>("strip_components", 0)? as usize,
        renames: args.named_or_default::<IndexMap<String, String>>("rename_files")?.into_iter().collect(),
    })
}

impl Work {
    pub fn download(self: &Arc<Self>, _: &mut Thread, mut args: Args) -> Result<Value> {
        let urls: Value = args.required("url")?;
        let output = self.resolve_inside(&args.or("output", Value::from(""))?)?;
        let (sha256, executable): (String, _) = (args.or_default("sha256")?, args.or("executable", false)?);
        let order = Order::read(&urls, &sha256, &mut args)?;
        let blocks = args.named_or("block", true)?;
        args.finish()?;
        let (work, given) = (self.clone(), self.take_given_source()?);
        let download = move || {
            let outcome = work.obtain(&order.request, given, &output).and_then(|checksum| {
                let mode = PermissionsExt::from_mode(if executable { 0o755 } else { 0o644 });
                std::fs::set_permissions(&output, mode).map_err(|cause| Error::io("write", &output, &cause))?;
                Ok(checksum)
            });
            order.conclude(outcome)
        };
        if blocks {
            return download();
        }
        let pending = Arc::new(Pending::default());
        let filled = pending.clone();
        let spawned = std::thread::Builder::new().spawn(move || _ = filled.0.get_or_init(download));
        spawned.map_err(|cause| error!("cannot start a download: {cause}"))?;
        self.pending.lock().push(pending.clone());
        Ok(pending.into())
    }

    pub fn download_and_extract(&self, _: &mut Thread, mut args: Args) -> Result<Value> {
        let urls: Value = args.required("url")?;
        let output = self.resolve_inside(&args.or("output", Value::from(""))?)?;
        let (sha256, kind): (String, String) = (args.or_default("sha256")?, args.or_default("type")?);
        let layout = layout(&mut args)?;
        let order = Order::read(&urls, &sha256, &mut args)?;
        args.finish()?;
        let given = self.take_given_source()?;
        let name = match (given.as_ref().filter(|given| given.is_file()), order.request.urls.first()) {
            (Some(file), _) => file.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            (None, url) => with_type(url.map_or("archive", |url| braze_fetch::url_file_name(url)), &kind),
        };
        archive::check_name(&name)?;
        let scratch = self.scratch_folder()?;
        let file = scratch.path().join("archive");
        let outcome = self.obtain(&order.request, given, &file);
        if outcome.is_ok() {
            self.unpack(&file, &name, &output, &layout)?;
        }
        order.conclude(outcome)
    }

    pub fn extract(&self, _: &mut Thread, mut args: Args) -> Result<()> {
        let file = self.input_file(&mut args, "archive", "watch_archive")?;
        let output = self.resolve_inside(&args.or("output", Value::from(""))?)?;
        let (layout, kind) = (layout(&mut args)?, args.named_or_default::<String>("type")?);
        args.finish()?;
        self.unpack(&file, &with_type(&file.file_name().unwrap_or_default().to_string_lossy(), &kind), &output, &layout)
    }

    /// For rules that fetch by other means, such as git: copies what `--repo_source` gives, if it gives anything.
    pub fn copy_given_source(&self, _: &mut Thread, args: Args) -> Result<bool> {
        let output = self.resolve_inside(&args.single("output")?)?;
        self.take_given_source()?.map_or(Ok(false), |given| disk::copy_sources(&given, &output).map(|()| true))
    }

    fn take_given_source(&self) -> Result<Option<PathBuf>> {
        let Some(given) = self.given_source.lock().take() else { return Ok(None) };
        self.depend_on(Input::Tree(given.clone()));
        given.metadata().map_err(|cause| Error::io("read --repo_source", &given, &cause))?;
        Ok(Some(given))
    }

    /// Puts the requested file at `destination`. What the user has `given` in its place is not held to the checksum.
    fn obtain(&self, request: &Request, given: Option<PathBuf>, destination: &Path) -> Result<Checksum> {
        if let Some(given) = given {
            if given.is_dir() {
                disk::write(destination, b"", false)?;
                *self.replaced_archive.lock() = Some((destination.to_owned(), given));
            } else {
                disk::copy_file(&given, destination)?;
            }
            return Ok(request.checksum.clone().unwrap_or(Digest::default().into()));
        }
        // Nothing else tells a change to a local file that has no checksum.
        for file in
            request.urls.iter().filter(|_| request.checksum.is_none()).filter_map(|url| braze_fetch::local_path(url))
        {
            self.depend_on_path(&file, Input::Contents);
        }
        let outcome = self.repos.downloader.download(request, destination);
        self.downloads.lock().push(Download::new(
            self.owner,
            request,
            outcome.as_ref().map_err(|failure| failure.kind),
        ));
        outcome.map_err(|failure| failure.error)
    }

    fn unpack(&self, file: &Path, name: &str, output: &Path, layout: &Layout) -> Result<()> {
        if let Some((_, given)) = self.replaced_archive.lock().as_ref().filter(|(replaced, _)| replaced == file) {
            return disk::copy_sources(given, output);
        }
        report::progress(format_args!("Extracting {name}"));
        archive::extract(file, name, output, layout)
    }
}

fn with_type(name: &str, kind: &str) -> String {
    match kind.trim_start_matches('.') {
        kind if kind.is_empty() || name.ends_with(&format!(".{kind}")) => name.to_owned(),
        kind => format!("{name}.{kind}"),
    }
}
