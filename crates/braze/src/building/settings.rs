//! From flags to the options of execution.

use std::path::PathBuf;
use std::time::Duration;

use braze_core::{Error, Name, Result, error, name, pool};
use braze_exec::{Choice, Limits, Options, SandboxOptions, Strategies, Strategy, TestOptions};
use braze_options::stage::Execution;
use braze_options::{
    Amount, Command, FlagValues, Handle, Host, Invocation, MountPair, Sharding, TestOutput, TestResource, Variable,
    flag,
};

const MIB: f64 = (1 << 20) as f64;
const MOST_JOBS: f64 = 5000.0;

pub fn options(invocation: &Invocation) -> Result<Options> {
    let flags = &invocation.flags;
    let paths = |written: &[String]| written.iter().map(|path| invocation.workspace_root.join(path)).collect();
    Ok(Options {
        keep_going: flags[flag::KEEP_GOING],
        limits: limits(flags),
        strategies: strategies(flags)?,
        sandbox: SandboxOptions {
            block_network: !flags[flag::SANDBOX_DEFAULT_ALLOW_NETWORK],
            writable_paths: paths(&flags[flag::SANDBOX_WRITABLE_PATH]),
            private_paths: paths(&flags[flag::SANDBOX_TMPFS_PATH]),
            blocked_paths: paths(&flags[flag::SANDBOX_BLOCK_PATH]),
            mount_pairs: mount_pairs(flags)?,
            debug: flags[flag::SANDBOX_DEBUG],
            base: sandbox_base(invocation)?,
            has_private_tmp: flags[flag::INCOMPATIBLE_SANDBOX_HERMETIC_TMP],
            is_hermetic: flags[flag::EXPERIMENTAL_USE_HERMETIC_LINUX_SANDBOX],
            has_loopback: flags[flag::SANDBOX_ENABLE_LOOPBACK_DEVICE],
            fakes_hostname: flags[flag::SANDBOX_FAKE_HOSTNAME],
            fakes_username: flags[flag::SANDBOX_FAKE_USERNAME],
            is_quiet: flags[flag::IGNORE_UNSUPPORTED_SANDBOXING],
        },
        tests: invocation.command.runs_tests().then(|| test_options(invocation)),
        workspace_status_command: flags[flag::WORKSPACE_STATUS_COMMAND].clone(),
        embed_label: flags[flag::EMBED_LABEL].clone(),
        writes_status: crate::events::is_wanted(),
        fast_compile: flags[flag::FAST_COMPILE],
        output_filter: flags[flag::OUTPUT_FILTER].clone(),
        earlier_results_size: flags[flag::EARLIER_RESULTS_SIZE].0,
        uses_action_cache: flags[flag::USE_ACTION_CACHE],
        links_runfiles: flags[flag::BUILD_RUNFILE_LINKS] || invocation.command == Command::Run,
        keeps_param_files: flags[flag::MATERIALIZE_PARAM_FILES],
        termination_grace: Duration::from_secs(flags[flag::LOCAL_TERMINATION_GRACE_SECONDS].try_into().unwrap_or(0)),
    })
}

fn sandbox_base(invocation: &Invocation) -> Result<Option<PathBuf>> {
    let Some(base) = invocation.workspace_path_flag(flag::SANDBOX_BASE) else { return Ok(None) };
    let real =
        base.canonicalize().map_err(|cause| Error::io("use", &base, &cause).with_hint("name a folder that exists"));
    real.map(Some).map_err(|error| invocation.flags.blame(flag::SANDBOX_BASE, error))
}

fn mount_pairs(flags: &FlagValues) -> Result<Vec<(PathBuf, PathBuf)>> {
    let mut pairs = Vec::new();
    for MountPair { source, target } in &flags[flag::SANDBOX_ADD_MOUNT_PAIR] {
        // The hermetic sandbox makes its own mount points.
        let mount_point = if flags[flag::EXPERIMENTAL_USE_HERMETIC_LINUX_SANDBOX] { source } else { target };
        if let Some(missing) = [source, mount_point].into_iter().find(|path| !path.exists()) {
            let error = error!("{} does not exist", missing.display()).with_hint("create it, or leave the flag out");
            return Err(flags.blame(flag::SANDBOX_ADD_MOUNT_PAIR, error));
        }
        pairs.push((source.clone(), target.clone()));
    }
    Ok(pairs)
}

fn host() -> Host {
    Host { cpus: pool::cores() as f64, ram_mib: braze_exec::total_memory() as f64 / MIB }
}

fn limits(flags: &FlagValues) -> Limits {
    let host = host();
    let cores = host.cpus;
    let jobs = flags[flag::JOBS].0.on(host, cores).round().min(MOST_JOBS);
    let mut limits = Limits {
        jobs: jobs.max(1.0) as usize,
        // Many jobs beside a remote executor are meant for that.
        cpus: if flags[flag::REMOTE_EXECUTOR].is_some() { cores } else { jobs.max(cores) },
        ..Limits::default()
    };

    let mut amounts = vec![(name(Limits::TESTS), flags[flag::LOCAL_TEST_JOBS])];
    amounts.extend(flags[flag::LOCAL_CPU_RESOURCES].map(|amount| (name("cpu"), amount)));
    amounts.extend(flags[flag::LOCAL_RAM_RESOURCES].map(|amount| (name("memory"), amount)));
    for resources in flags[flag::LOCAL_EXTRA_RESOURCES].iter().chain(&flags[flag::LOCAL_RESOURCES]) {
        amounts.extend(&resources.0);
    }
    for (resource, amount) in amounts {
        match resource.as_str() {
            "cpu" => limits.cpus = amount.on(host, cores),
            "memory" => limits.memory = ((amount.on(host, limits.memory() as f64 / MIB) * MIB) as u64).into(),
            Limits::TESTS if amount == Amount::AUTO || amount == Amount::ZERO => {}
            _ => limits.named.push((resource, amount.on(host, cores))),
        }
    }
    limits
}

fn strategies(flags: &FlagValues) -> Result<Strategies> {
    let of_list = |handle: Handle<Vec<String>, Execution>| choose(flags, handle, &flags[handle].join(","));
    let mut strategies = Strategies { default: of_list(flag::SPAWN_STRATEGY)?, ..Strategies::default() };
    if let Some(strategy) = of_list(flag::GENRULE_STRATEGY)? {
        strategies.by_mnemonic.push(("Genrule".to_owned(), strategy));
    }
    for setting in &flags[flag::STRATEGY] {
        let (mnemonic, names) = setting.split_once('=').unwrap_or(("", setting));
        match choose(flags, flag::STRATEGY, names)? {
            Some(strategy) if mnemonic.is_empty() => strategies.default = Some(strategy),
            Some(strategy) => strategies.by_mnemonic.push((mnemonic.to_owned(), strategy)),
            None => strategies.by_mnemonic.retain(|(known, _)| known != mnemonic),
        }
    }
    for setting in &flags[flag::STRATEGY_REGEXP] {
        if let Some(strategy) = choose(flags, flag::STRATEGY_REGEXP, &setting.strategies)? {
            strategies.by_description.push((setting.description.clone(), strategy));
        }
    }
    Ok(strategies)
}

fn choose<T>(flags: &FlagValues, handle: Handle<T, Execution>, names: &str) -> Result<Option<Choice>> {
    Strategy::choose(names.split(',')).map_err(|error| flags.blame(handle, error))
}

pub fn test_options(invocation: &Invocation) -> TestOptions {
    let flags = &invocation.flags;
    let streamed = flags[flag::TEST_OUTPUT] == TestOutput::Streamed;
    let may_shard = !streamed && invocation.command != Command::Run;
    TestOptions {
        arguments: flags[flag::TEST_ARG].clone(),
        environment: assignments(&flags[flag::TEST_ENV]),
        filter: flags[flag::TEST_FILTER].clone(),
        fail_fast: flags[flag::TEST_RUNNER_FAIL_FAST],
        timeouts: flags[flag::TEST_TIMEOUT].unwrap_or_default().0,
        runs: flags[flag::RUNS_PER_TEST].clone(),
        attempts: flags[flag::FLAKY_TEST_ATTEMPTS].clone(),
        caching: flags[flag::CACHE_TEST_RESULTS],
        sharding: if may_shard { flags[flag::TEST_SHARDING_STRATEGY] } else { Sharding::Disabled },
        check_sharding: flags[flag::INCOMPATIBLE_CHECK_SHARDING_SUPPORT],
        run_under: flags[flag::RUN_UNDER].clone(),
        temporary_root: invocation.workspace_path_flag(flag::TEST_TMPDIR),
        stop_at_first_failure: !flags[flag::TEST_KEEP_GOING],
        exclusive: streamed || flags[flag::TEST_STRATEGY].as_deref() == Some("exclusive"),
        streamed,
        zips_outputs: flags[flag::ZIP_UNDECLARED_TEST_OUTPUTS],
        default_resources: flags[flag::DEFAULT_TEST_RESOURCES].iter().map(amounts_by_size).collect(),
        sandboxes_exclusive: flags[flag::INCOMPATIBLE_EXCLUSIVE_TEST_SANDBOXED],
    }
}

fn amounts_by_size(resource: &TestResource) -> (Name, [f64; 4]) {
    let host = host();
    (resource.name, resource.by_size.map(|amount| amount.on(host, host.cpus)))
}

/// The variables that the uses of `--test_env` or `--run_env` come to.
pub fn assignments(uses: &[Variable]) -> Vec<(String, String)> {
    let mut variables: Vec<(String, String)> = Vec::new();
    for variable in uses {
        let (name, value) = match variable {
            Variable::Set(name, value) => (name, Some(value.clone())),
            Variable::Inherited(name) => (name, std::env::var(name).ok()),
            Variable::Unset(name) => (name, None),
        };
        variables.retain(|(known, _)| known != name);
        if let Some(value) = value {
            variables.push((name.clone(), value));
        }
    }
    variables
}
