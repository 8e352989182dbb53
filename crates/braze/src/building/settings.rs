//! From flags to the options of execution.

use std::path::PathBuf;
use std::time::Duration;

use braze_core::{Error, Result, error, name, pool};
use braze_exec::{Limits, Options, PerTest, SandboxOptions, Sharding, Strategies, Strategy, TestCaching, TestOptions};
use braze_options::{Command, FlagValues, Invocation};
use regex::Regex;

const MIB: f64 = (1 << 20) as f64;
const MOST_JOBS: f64 = 5000.0;
/// Of one test: runs, attempts or shards.
const MOST_REPEATS: u32 = 100_000;

pub fn options(invocation: &Invocation) -> Result<Options> {
    let flags = &invocation.flags;
    let paths = |flag| flags.list(flag).iter().map(|path| invocation.workspace_root.join(path)).collect();
    Ok(Options {
        keep_going: flags.bool("keep_going"),
        limits: limits(flags)?,
        strategies: strategies(flags)?,
        sandbox: SandboxOptions {
            block_network: !flags.bool("sandbox_default_allow_network"),
            writable_paths: paths("sandbox_writable_path"),
            private_paths: paths("sandbox_tmpfs_path"),
            blocked_paths: paths("sandbox_block_path"),
            mount_pairs: flags
                .list("sandbox_add_mount_pair")
                .iter()
                .map(|pair| mount_pair(pair))
                .collect::<Result<_>>()?,
            debug: flags.bool("sandbox_debug"),
        },
        tests: (invocation.command == Command::Test).then(|| test_options(invocation)).transpose()?,
        workspace_status_command: given(flags, "workspace_status_command").map(str::to_owned),
        embed_label: flags.text("embed_label").unwrap_or_default().to_owned(),
    })
}

fn mount_pair(text: &str) -> Result<(PathBuf, PathBuf)> {
    let (source, target) = text.split_once(':').unwrap_or((text, text));
    let pair = [source, target].map(PathBuf::from);
    let hint = "write PATH or SOURCE:TARGET, with absolute paths that exist";
    pair.iter()
        .all(|path| path.is_absolute() && path.exists())
        .then(|| pair.into())
        .ok_or_else(|| invalid("sandbox_add_mount_pair", text, hint))
}

fn given<'a>(flags: &'a FlagValues, flag: &str) -> Option<&'a str> {
    flags.text(flag).filter(|text| !text.is_empty())
}

fn invalid(flag: &str, text: &str, hint: &str) -> Error {
    error!("While parsing option --{flag}={text}: the value is not valid").with_hint(hint)
}

pub fn pattern(flag: &str, text: &str) -> Result<Regex> {
    Regex::new(text).map_err(|cause| error!("While parsing option --{flag}: {cause}"))
}

/// A number, or `auto`, `HOST_CPUS` or `HOST_RAM` (in MiB) followed by nothing, `*N` or `-N`.
fn amount(flag: &str, text: &str, auto: f64) -> Result<f64> {
    let (base, change) = text.split_at(text.find(['*', '-']).unwrap_or(text.len()));
    let base = match base {
        "auto" => Some(auto),
        "HOST_CPUS" => Some(pool::cores() as f64),
        "HOST_RAM" => Some(braze_exec::total_memory() as f64 / MIB),
        number => number.parse().ok(),
    };
    let value = base.and_then(|base| match change.split_at_checked(1) {
        None => Some(base),
        Some(("*", factor)) => Some(base * factor.parse::<f64>().ok()?),
        Some((_, less)) => Some((base - less.parse::<f64>().ok()?).max(1.0)),
    });
    let hint = "write a number, or auto, HOST_CPUS or HOST_RAM with an optional *FACTOR or -AMOUNT";
    value.filter(|value| value.is_finite() && *value >= 0.0).ok_or_else(|| invalid(flag, text, hint))
}

fn limits(flags: &FlagValues) -> Result<Limits> {
    let cores = pool::cores() as f64;
    let jobs_text = given(flags, "jobs").unwrap_or("auto");
    let jobs = amount("jobs", jobs_text, cores)?.round().min(MOST_JOBS);
    if jobs_text.parse() == Ok(0) {
        return Err(invalid("jobs", jobs_text, "at least one job is needed"));
    }
    let mut limits = Limits {
        jobs: jobs.max(1.0) as usize,
        // Many jobs beside a remote executor are meant for that.
        cpus: if given(flags, "remote_executor").is_some() { cores } else { jobs.max(cores) },
        ..Limits::default()
    };
    let older = [("local_cpu_resources", "cpu"), ("local_ram_resources", "memory"), ("local_test_jobs", Limits::TESTS)];
    let mut settings: Vec<_> =
        older.into_iter().filter_map(|(flag, resource)| Some((flag, resource, given(flags, flag)?))).collect();
    for flag in ["local_extra_resources", "local_resources"] {
        for setting in flags.list(flag) {
            match (setting.split_once('='), &setting.split(',').collect::<Vec<_>>()[..]) {
                (Some((resource, text)), _) => settings.push((flag, resource, text)),
                (None, &[memory, cpus, _]) => settings.extend([(flag, "memory", memory), (flag, "cpu", cpus)]),
                _ => return Err(invalid(flag, setting, "write NAME=AMOUNT, such as cpu=8 or memory=HOST_RAM*.5")),
            }
        }
    }
    for (flag, resource, text) in settings {
        match resource {
            "cpu" => limits.cpus = amount(flag, text, cores)?,
            "memory" => limits.memory = ((amount(flag, text, limits.memory() as f64 / MIB)? * MIB) as u64).into(),
            Limits::TESTS if matches!(text, "auto" | "0") => {}
            _ => limits.named.push((name(resource), amount(flag, text, cores)?)),
        }
    }
    Ok(limits)
}

fn strategies(flags: &FlagValues) -> Result<Strategies> {
    let choose = |flag: &str, names: &str| {
        Strategy::choose(names.split(',')).map_err(|error| error.context(format_args!("--{flag}")))
    };
    let of_list = |flag| choose(flag, &flags.list(flag).join(","));
    let mut strategies = Strategies { default: of_list("spawn_strategy")?, ..Strategies::default() };
    strategies.by_mnemonic.extend(of_list("genrule_strategy")?.map(|strategy| ("Genrule".to_owned(), strategy)));
    for setting in flags.list("strategy") {
        let (mnemonic, names) = setting.split_once('=').unwrap_or(("", setting));
        match choose("strategy", names)? {
            Some(strategy) if mnemonic.is_empty() => strategies.default = Some(strategy),
            Some(strategy) => strategies.by_mnemonic.push((mnemonic.to_owned(), strategy)),
            None => strategies.by_mnemonic.retain(|(known, _)| known != mnemonic),
        }
    }
    for setting in flags.list("strategy_regexp") {
        let (text, names) =
            setting.rsplit_once('=').ok_or_else(|| invalid("strategy_regexp", setting, "write PATTERN=STRATEGY"))?;
        let pattern = pattern("strategy_regexp", text)?;
        strategies.by_description.extend(choose("strategy_regexp", names)?.map(|strategy| (pattern, strategy)));
    }
    Ok(strategies)
}

pub fn test_options(invocation: &Invocation) -> Result<TestOptions> {
    let flags = &invocation.flags;
    let streamed = flags.text("test_output") == Some("streamed");
    let sharding = match flags.text("test_sharding_strategy").unwrap_or("explicit") {
        _ if streamed || invocation.command == Command::Run => Sharding::Disabled,
        "explicit" => Sharding::Explicit,
        "disabled" => Sharding::Disabled,
        other => Sharding::Forced(
            other
                .strip_prefix("forced=")
                .and_then(repeats)
                .ok_or_else(|| invalid("test_sharding_strategy", other, "write explicit, disabled or forced=N"))?,
        ),
    };
    Ok(TestOptions {
        arguments: flags.list("test_arg").to_vec(),
        environment: assignments(flags.list("test_env")),
        filter: given(flags, "test_filter").map(str::to_owned),
        fail_fast: flags.bool("test_runner_fail_fast"),
        timeouts: given(flags, "test_timeout").map(timeouts).transpose()?.unwrap_or_default(),
        runs: per_test(flags, "runs_per_test")?,
        attempts: per_test(flags, "flaky_test_attempts")?,
        caching: flags
            .tristate("cache_test_results")
            .map_or(TestCaching::Auto, |on| if on { TestCaching::Always } else { TestCaching::Never }),
        sharding,
        check_sharding: flags.bool("incompatible_check_sharding_support"),
        run_under: given(flags, "run_under").map(str::to_owned),
        temporary_root: given(flags, "test_tmpdir").map(|path| invocation.workspace_root.join(path)),
        stop_at_first_failure: !flags.bool("test_keep_going"),
        exclusive: streamed || flags.text("test_strategy") == Some("exclusive"),
        streamed,
        zips_outputs: flags.bool("zip_undeclared_test_outputs"),
    })
}

/// `NAME=VALUE` sets a variable, `NAME` passes on braze's own value, and `=NAME` takes back an earlier setting.
pub fn assignments(settings: &[String]) -> Vec<(String, String)> {
    let mut variables: Vec<(String, String)> = Vec::new();
    for setting in settings {
        let (name, value) = match setting.split_once('=') {
            Some(("", name)) => (name, None),
            Some((name, value)) => (name, Some(value.to_owned())),
            None => (setting.as_str(), std::env::var(setting).ok()),
        };
        variables.retain(|(known, _)| known != name);
        variables.extend(value.map(|value| (name.to_owned(), value)));
    }
    variables
}

fn repeats(text: &str) -> Option<u32> {
    text.parse().ok().filter(|count| (1..=MOST_REPEATS).contains(count))
}

/// A number that is not positive keeps the usual limit.
fn timeouts(text: &str) -> Result<[Option<Duration>; 4]> {
    let seconds: Option<Vec<i64>> = text.split(',').map(|seconds| seconds.trim().parse().ok()).collect();
    let limit = |seconds: i64| (seconds > 0).then(|| Duration::from_secs(seconds as u64));
    match seconds.as_deref() {
        Some(&[all]) => Ok([limit(all); 4]),
        Some(&[short, moderate, long, eternal]) => Ok([short, moderate, long, eternal].map(limit)),
        _ => Err(invalid("test_timeout", text, "write one number of seconds, or four with commas between")),
    }
}

/// Each setting is `COUNT` or `PATTERN,-PATTERN,...@COUNT`.
fn per_test(flags: &FlagValues, flag: &str) -> Result<Vec<PerTest>> {
    let read = |setting: &String| {
        let (patterns, count) = setting.rsplit_once('@').unwrap_or(("", setting));
        let hint = || invalid(flag, setting, &format!("write a number from 1 to {MOST_REPEATS}, or PATTERN@NUMBER"));
        let count = (count != "default").then(|| repeats(count).ok_or_else(hint)).transpose()?;
        let mut per_test = PerTest { include: Vec::new(), exclude: Vec::new(), count };
        for text in patterns.split(',').filter(|text| !text.is_empty()) {
            match text.strip_prefix('-') {
                Some(text) => per_test.exclude.push(pattern(flag, text)?),
                None => per_test.include.push(pattern(flag, text.strip_prefix('+').unwrap_or(text))?),
            }
        }
        Ok(per_test)
    };
    flags.list(flag).iter().map(read).collect()
}
