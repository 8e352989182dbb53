//! From flags to the options of execution.

use std::path::PathBuf;

use braze_core::{Result, error, name, pool};
use braze_exec::{Choice, Limits, Options, SandboxOptions, Strategies, Strategy, TestOptions};
use braze_options::stage::Execution;
use braze_options::{
    Amount, Command, FlagValues, Handle, Host, Invocation, MountPair, Sharding, TestOutput, Variable, flag,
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
        },
        tests: (invocation.command == Command::Test).then(|| test_options(invocation)),
        workspace_status_command: flags[flag::WORKSPACE_STATUS_COMMAND].clone(),
        embed_label: flags[flag::EMBED_LABEL].clone(),
    })
}

fn mount_pairs(flags: &FlagValues) -> Result<Vec<(PathBuf, PathBuf)>> {
    let mut pairs = Vec::new();
    for MountPair { source, target } in &flags[flag::SANDBOX_ADD_MOUNT_PAIR] {
        if let Some(missing) = [source, target].into_iter().find(|path| !path.exists()) {
            let error = error!("{} does not exist", missing.display()).with_hint("create it, or leave the flag out");
            return Err(flags.blame(flag::SANDBOX_ADD_MOUNT_PAIR, error));
        }
        pairs.push((source.clone(), target.clone()));
    }
    Ok(pairs)
}

fn limits(flags: &FlagValues) -> Limits {
    let cores = pool::cores() as f64;
    let host = Host { cpus: cores, ram_mib: braze_exec::total_memory() as f64 / MIB };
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
    }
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
