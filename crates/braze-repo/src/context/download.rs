//! Downloading and unpacking.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use braze_core::{Digest, Error, Result, bail, paths, pool, report};
use braze_fetch::archive::{self, Layout};
use braze_fetch::{Checksum, Failure, Request};
use braze_starlark::{Args, Object, Struct, Thread, Value, methods};
use indexmap::IndexMap;

use super::Work;
use super::supplied::claimed_checksum;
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
        let urls = one_or_several(urls, "url")?;
        let (may_fail, canonical_id) = (args.or("allow_fail", false)?, args.or_default("canonical_id")?);
        let logins: IndexMap<String, IndexMap<String, String>> = args.or_default("auth")?;
        let mut headers = Vec::new();
        for (name, values) in args.or_default::<IndexMap<String, Value>>("headers")? {
            headers.extend(one_or_several(&values, "headers")?.into_iter().map(|value| (name.clone(), value)));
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
        let request = Request { urls, checksum, canonical_id, headers, authorization, is_for_registry: false };
        Ok(Self { request, may_fail })
    }

    fn conclude(&self, outcome: Result<Checksum>) -> Result<Value> {
        let fields = match outcome {
            Ok(checksum) => {
                let mut fields = vec![("success", true.into()), ("integrity", checksum.integrity().into())];
                fields.extend((checksum.kind() == "sha256").then(|| ("sha256", checksum.hex().into())));
                fields
            }
            Err(error) if self.may_fail => vec![("success", false.into()), ("error", error.message().into())],
            Err(error) => return Err(error),
        };
        Ok(Struct::new(fields).into())
    }
}

fn one_or_several(value: &Value, parameter: &str) -> Result<Vec<String>> {
    value.as_str().map_or_else(|| value.unpack(parameter), |one| Ok(vec![one.to_owned()]))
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
        let is_supplied = match self.take_source()? {
            Some(source) => self.supply_first_file(&source, &order.request, &output)?,
            None => false,
        };
        let work = self.clone();
        let download = move || {
            let obtained =
                if is_supplied { Ok(claimed_checksum(&order.request)) } else { work.obtain_file(&order, &output) };
            let outcome = obtained.and_then(|checksum| {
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
        let download = Arc::new(download);
        let (filled, in_thread) = (pending.clone(), download.clone());
        // With no thread to spare it only takes longer.
        if std::thread::Builder::new().spawn(move || _ = filled.0.get_or_init(&*in_thread)).is_err() {
            pending.0.get_or_init(&*download);
        }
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
        let request = &order.request;
        if let Some(source) = self.take_source()? {
            self.unpack_source(&source, &output, &layout)?;
            return order.conclude(Ok(claimed_checksum(request)));
        }
        let name = with_type(request.urls.first().map_or("archive", |url| braze_fetch::url_file_name(url)), &kind);
        archive::check_name(&name)?;
        let scratch = self.scratch_folder()?;
        let file = scratch.path().join(paths::basename(&name));
        let outcome = self.try_download(request, &file);
        if outcome.is_err() && !order.may_fail && self.cover_archive(request, &output, &layout)? {
            return order.conclude(Ok(claimed_checksum(request)));
        }
        if let Ok(checksum) = &outcome {
            self.unpack_download(&file, checksum, &name, &output, &layout)?;
        }
        order.conclude(self.account_for(request, outcome))
    }

    /// Takes what another output base has made of the same archive, or leaves that for the next one.
    fn unpack_download(
        &self,
        file: &Path,
        checksum: &Checksum,
        name: &str,
        output: &Path,
        layout: &Layout,
    ) -> Result<()> {
        // Where there are files already, unpacking must look at them.
        let Some(shared) = self.repos.options.unpacked.as_ref().filter(|_| !disk::has_entries(output)) else {
            return unpack(file, name, output, layout);
        };
        // The version stands for how braze unpacks.
        let key = Digest::of(format!("{:?}", (checksum.integrity(), name, layout, env!("CARGO_PKG_VERSION"))));
        let draft = file.with_added_extension("unpacked");
        if shared.restore(key, &draft, output).is_ok() {
            return disk::move_entries(&draft, output);
        }
        disk::remove(&draft)?;
        unpack(file, name, output, layout)?;
        // Without the entry, the next output base only unpacks again.
        drop(shared.store(key, output));
        Ok(())
    }

    pub fn extract(&self, _: &mut Thread, mut args: Args) -> Result<()> {
        let file = self.input_file(&mut args, "archive", "watch_archive")?;
        let output = self.resolve_inside(&args.or("output", Value::from(""))?)?;
        let (layout, kind) = (layout(&mut args)?, args.named_or_default::<String>("type")?);
        args.finish()?;
        if self.unpack_placeholder(&file, &output, &layout)? {
            return Ok(());
        }
        unpack(&file, &with_type(&paths::file_name(&file), &kind), &output, &layout)
    }

    /// Puts the ordered file at `output`, from wherever it can be had.
    fn obtain_file(&self, order: &Order, output: &Path) -> Result<Checksum> {
        let request = &order.request;
        if let Some(file) = self.find_pinned_in_source(request, output) {
            self.copy_supplied_file(&file, output)?;
            return Ok(claimed_checksum(request));
        }
        let outcome = self.try_download(request, output);
        if outcome.is_err() && !order.may_fail && self.cover_file(request, output)? {
            return Ok(claimed_checksum(request));
        }
        self.account_for(request, outcome)
    }

    fn try_download(&self, request: &Request, destination: &Path) -> Result<Checksum, Failure> {
        // Nothing else tells a change to a local file that has no checksum.
        if request.checksum.is_none() {
            let local_files = self.repos.downloader.local_files(request);
            for file in local_files.into_iter().filter(|file| !file.starts_with(&self.folder)) {
                self.depend_on(Input::LocalDownload(file));
            }
        }
        self.repos.downloader.download(request, destination)
    }

    /// Notes a download for `fetch --list`, `vendor` and the message about what is missing.
    fn account_for(&self, request: &Request, outcome: Result<Checksum, Failure>) -> Result<Checksum> {
        self.note_download(Download::new(self.owner, request, outcome.as_ref().map_err(|failure| failure.kind)));
        if let (Ok(found), None, Some(url)) = (&outcome, &request.checksum, request.urls.first()) {
            report::info(format_args!(
                "@{}: {} is not pinned; its checksum is sha256 = \"{}\" (integrity = \"{}\")",
                self.owner,
                braze_fetch::url_file_name(url),
                found.hex(),
                found.integrity()
            ));
        }
        outcome.map_err(|failure| failure.error)
    }
}

pub(super) fn unpack(file: &Path, name: &str, output: &Path, layout: &Layout) -> Result<()> {
    report::progress(format_args!("Extracting {name}"));
    archive::extract(file, name, output, layout)
}

fn with_type(name: &str, kind: &str) -> String {
    match kind.trim_start_matches('.') {
        kind if kind.is_empty() || name.ends_with(&format!(".{kind}")) => name.to_owned(),
        kind => format!("{name}.{kind}"),
    }
}
