//! Decides for each job which caches may serve it, and whether a server may run it.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use braze_core::{Artifact, Digest, Error, Hasher, Name, NameMap, Result, error, report};
use braze_exec::{Backend, Content, Job, Runner, Served, Status};
use braze_options::{Downloads, Invocation};
use parking_lot::Mutex;

use crate::api;
use crate::background::Background;
use crate::blob::{Blob, Key};
use crate::cache::{Cache, Health};
use crate::collect::Outcome;
use crate::fault::{self, Context, Fault, Kind};
use crate::grpc::Server;
use crate::identity::Identity;
use crate::merkle::Forest;
use crate::options::Options;
use crate::request::{Request, Uploads};
use crate::restore::{self, Download, Restored, Restorer};
use crate::store::Store;
use crate::web::Web;

/// The caches and the server of one build. Nothing connects before the first job needs it.
pub struct Remote {
    options: Arc<Options>,
    identity: &'static Identity,
    /// The nearest first.
    caches: Vec<Arc<Cache>>,
    executor: Option<Server>,
    executor_health: Health,
    forest: Forest,
    uploads: Uploads,
    background: Background,
    /// Outputs that were left in the remote cache. Each is locked while it is being fetched after all.
    away: Mutex<NameMap<Arc<Mutex<Option<Content>>>>>,
    was_used: AtomicBool,
    has_failed: AtomicBool,
}

impl Remote {
    /// `None` when the flags name no cache and no server.
    pub fn new(invocation: &Invocation) -> Result<Option<Self>> {
        let Some(options) = Options::of(invocation)? else { return Ok(None) };
        let disk = options.disk.clone().map(Arc::new);
        let mut caches = Vec::from_iter(disk.map(|disk| Cache::new(disk, "the disk cache".into(), false)));
        if let Some(endpoint) = &options.cache {
            let store: Arc<dyn Store> = if endpoint.is_grpc {
                Arc::new(Server::new(endpoint, &options)?)
            } else {
                Arc::new(Web::new(endpoint, &options)?)
            };
            caches.push(Cache::new(store, format!("the remote cache {endpoint}"), true));
        }
        let executor = options.executor.as_ref().map(|it| Server::new(it, &options));
        Ok(Some(Self {
            executor: executor.transpose()?,
            options: Arc::new(options),
            identity: Identity::of(&invocation.flags)?,
            caches: caches.into_iter().map(Arc::new).collect(),
            executor_health: Health::default(),
            forest: Forest::default(),
            uploads: Uploads::default(),
            background: Background::default(),
            away: Mutex::default(),
            was_used: AtomicBool::new(false),
            has_failed: AtomicBool::new(false),
        }))
    }

    pub fn executes(&self) -> bool {
        self.executor.is_some()
    }

    /// Whether an action failed because of the server, rather than by itself.
    pub fn has_failed(&self) -> bool {
        self.has_failed.load(Ordering::Relaxed)
    }

    /// The `bytestream://` address of a content, if there is a gRPC cache that could have it.
    pub fn address(&self, digest: Digest, size: u64) -> Option<String> {
        Some(format!("bytestream://{}/blobs/{}", self.options.address_prefix.as_ref()?, Key { digest, size }))
    }

    /// Puts a log into the gRPC cache, where a service that shows the build can reach it, and gives its address.
    pub fn publish(&self, path: &Path) -> Option<String> {
        let cache = self.remote_cache().filter(|_| self.options.address_prefix.is_some())?;
        let key = Key { digest: Digest::of_file(path).ok()?, size: path.metadata().ok()?.len() };
        let context = Context {
            options: &self.options,
            metadata: self.identity.metadata(),
            is_stopped: &braze_exec::interrupted,
        };
        if !cache.write(|| cache.store.put_missing(&context, &[&Blob::in_file(key, path.to_owned())])) {
            return None;
        }
        self.address(key.digest, key.size)
    }

    /// Waits for the uploads, and brings the disk cache back within its limits.
    pub fn finish(&self) {
        self.background.wait();
        if let Some(disk) = &self.options.disk
            && self.was_used.load(Ordering::Relaxed)
            && let Err(cause) = disk.collect()
        {
            report::warning(format_args!("Cannot shrink the disk cache: {cause}"));
        }
    }

    fn context<'a>(&'a self, job: &Job, request: Option<&Request>, is_stopped: &'a dyn Fn() -> bool) -> Context<'a> {
        let metadata = api::RequestMetadata {
            action_id: request.map(|request| request.key().digest.to_string()).unwrap_or_default(),
            action_mnemonic: job.action.mnemonic.to_string(),
            target_id: job.action.owner.label.to_string(),
            ..self.identity.metadata()
        };
        Context { options: &self.options, metadata, is_stopped }
    }

    fn remote_cache(&self) -> Option<&Cache> {
        self.caches.last().map(Arc::as_ref).filter(|cache| cache.is_remote)
    }

    fn may_stay_away(&self, job: &Job, output: Artifact) -> bool {
        match self.options.downloads {
            Downloads::All => false,
            _ if self.options.also_download.iter().any(|pattern| pattern.0.matches_or_warn(&output.path())) => false,
            downloads => !job.is_needed_here(output, downloads == Downloads::TopLevel),
        }
    }

    fn serve_from_elsewhere(&self, job: &Job) -> fault::Result<Option<Served>> {
        let executor = self.executor.as_ref().filter(|_| job.spawn.is_remotable() && job.may_run_elsewhere);
        if !job.spawn.is_cacheable() && executor.is_none() {
            return Ok(None);
        }
        self.was_used.store(true, Ordering::Relaxed);
        let started = Instant::now();
        let request = Request::new(job, &self.forest, &self.options)?;
        let is_stopped = || job.is_cancelled();
        let context = self.context(job, Some(&request), &is_stopped);
        let serve = |restored: Restored, status: Status, runner: Runner| {
            let Restored { printed, outcome, away } = restored;
            if runner != Runner::DiskCache && status.is_success() && away.is_empty() {
                for nearer in self.caches.iter().filter(|cache| !cache.is_remote && cache.admits(job.spawn)) {
                    nearer.add(&context, &request, &outcome);
                }
            }
            // A link among the outputs may lead to an input that was left in the cache.
            if restore::links(&outcome.result).next().is_some() || !outcome.result.output_directories.is_empty() {
                self.bring_inputs(job)?;
            }
            for (output, content) in &away {
                self.away.lock().insert(output.path(), Arc::new(Mutex::new(Some(*content))));
            }
            Ok(Some(Served { status, printed, wall: started.elapsed(), runner, away }))
        };
        let accepts = |cache: &Cache| {
            job.accepts_cached && cache.admits(job.spawn) && (self.options.accept_cached || !cache.is_remote)
        };
        for cache in self.caches.iter().filter(|cache| accepts(cache)) {
            let may_stay_away = |output| cache.is_remote && self.may_stay_away(job, output);
            let restorer = Restorer { context: &context, store: &*cache.store, job, may_stay_away: &may_stay_away };
            if let Some(restored) = cache.look_up(&restorer, request.key()) {
                return serve(restored, Status::Exited(0), cache.runner());
            }
        }
        let (Some(executor), Some(cache)) = (executor, self.remote_cache()) else { return Ok(None) };
        if self.options.local_fallback && self.executor_health.is_resting() {
            return Ok(None);
        }
        let restorer =
            Restorer { context: &context, store: &*cache.store, job, may_stay_away: &|it| self.may_stay_away(job, it) };
        match self.execute(executor, &restorer, &request, accepts(cache) && !cache.is_spoiled(request.key())) {
            Ok((restored, status, runner)) => serve(restored, status, runner),
            Err(fault) if fault.kind == Kind::Stopped => Err(fault),
            Err(fault) if self.options.local_fallback => {
                if self.executor_health.fail() {
                    report::warning(format_args!("Running actions here, as {} failed: {fault}", executor.endpoint()));
                }
                Ok(None)
            }
            Err(fault) => {
                Err(fault.kind.because(format_args!("remote execution on {} failed: {fault}", executor.endpoint())))
            }
        }
    }

    fn execute(
        &self,
        executor: &Server,
        restorer: &Restorer,
        request: &Request,
        accept_cached: bool,
    ) -> fault::Result<(Restored, Status, Runner)> {
        let Restorer { context, store, .. } = *restorer;
        let send_inputs = |doubt| self.uploads.send(context, store, request, doubt);
        let answer = executor.execute(context, request.key(), accept_cached, send_inputs)?;
        let result = answer.result.unwrap_or_default();
        let status = if Fault::check(answer.status.as_ref()).is_ok() {
            Status::Exited(result.exit_code)
        } else {
            Status::TimedOut
        };
        let restored = if answer.cached_result { restorer.cached(result) } else { restorer.fresh(result) };
        match restored {
            Err(fault) if accept_cached && matches!(fault.kind, Kind::Missing | Kind::Corrupt) => {
                self.execute(executor, restorer, request, false)
            }
            Err(fault) => Err(fault),
            Ok(mut restored) => {
                if !status.is_success() && !answer.message.is_empty() {
                    restored.printed.extend(format!("{}\n", answer.message).bytes());
                }
                Ok((restored, status, if answer.cached_result { Runner::RemoteCache } else { Runner::Remote }))
            }
        }
    }

    /// A job that runs here needs the inputs that were left in the remote cache.
    fn bring_inputs(&self, job: &Job) -> fault::Result<()> {
        let Some(cache) = self.remote_cache().filter(|_| !self.away.lock().is_empty()) else { return Ok(()) };
        let is_stopped = || job.is_cancelled();
        let context = self.context(job, None, &is_stopped);
        for input in job.action.inputs.to_vec() {
            let Some(place) = self.away.lock().get(&input.path()).cloned() else { continue };
            let mut place = place.lock();
            let Some(content) = *place else { continue };
            let path = job.execution_root().join(input.path());
            let file = Download { path, key: content.into(), is_executable: true };
            let lost =
                |fault: Fault| fault.kind.because(format_args!("cannot fetch {input} from {}: {fault}", cache.title));
            restore::download(&context, &*cache.store, &[file]).map_err(lost)?;
            *place = None;
        }
        Ok(())
    }

    fn explain(&self, fault: &Fault) -> Error {
        let error = error!("{fault}");
        if !self.away.lock().is_empty() && matches!(fault.kind, Kind::Missing | Kind::Corrupt | Kind::Local) {
            return error.with_hint("the cache may have evicted an output that was not downloaded; build again");
        }
        if fault.kind == Kind::Local {
            return error;
        }
        self.has_failed.store(true, Ordering::Relaxed);
        let hint = "with --remote_local_fallback such actions run here";
        if self.options.local_fallback || !self.executes() { error } else { error.with_hint(hint) }
    }
}

impl Backend for Remote {
    fn settings(&self) -> Option<Digest> {
        if self.options.default_properties.is_empty() {
            return None;
        }
        let mut hasher = Hasher::default();
        for (name, value) in &self.options.default_properties {
            hasher.field(name).field(value);
        }
        Some(hasher.finish())
    }

    fn serve(&self, job: &Job) -> Result<Option<Served>> {
        let served = self.serve_from_elsewhere(job).and_then(|served| match served {
            None => self.bring_inputs(job).map(|()| None),
            served => Ok(served),
        });
        served.or_else(|fault| match fault.kind {
            Kind::Stopped => Ok(None),
            _ => Err(self.explain(&fault)),
        })
    }

    fn store(&self, job: &Job, printed: &[u8], outside: &[Name]) {
        let uploads = self.options.upload_local_results && !job.spawn.requires("no-remote-cache-upload");
        let caches: Vec<&Arc<Cache>> =
            self.caches.iter().filter(|cache| cache.admits(job.spawn) && (uploads || !cache.is_remote)).collect();
        if caches.is_empty() {
            return;
        }
        let request = Request::new(job, &self.forest, &self.options);
        let (request, outcome) = match (request, Outcome::collect(job, printed, outside)) {
            (Ok(request), Ok(outcome)) => (Arc::new(request), Arc::new(outcome)),
            (Err(fault), _) | (_, Err(fault)) => {
                return report::warning(format_args!("Not caching '{}': {fault}", job.action.describe()));
            }
        };
        let is_stopped = || job.is_cancelled();
        let context = self.context(job, Some(&*request), &is_stopped);
        for cache in caches {
            // A test's outputs are packed and moved as soon as this returns.
            if !cache.is_remote || !self.options.uploads_in_background || job.is_test() {
                cache.add(&context, &request, &outcome);
                continue;
            }
            let (cache, request, outcome) = (cache.clone(), request.clone(), outcome.clone());
            let (options, metadata) = (self.options.clone(), context.metadata.clone());
            self.background.run(move || {
                // Another action's failure does not make this result worthless.
                let is_stopped = &braze_exec::interrupted;
                cache.add(&Context { options: &options, metadata: metadata.clone(), is_stopped }, &request, &outcome);
            });
        }
    }
}
