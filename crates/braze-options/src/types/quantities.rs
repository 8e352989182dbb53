//! Flags that take counts, times, sizes and shares of the machine.

use std::time::Duration;

use braze_core::{Error, Name, Result, error, name};

use super::FlagType;

/// The most runs, attempts or shards of one test.
const MOST_REPEATS: u32 = 100_000;

fn not_valid(hint: &str) -> Error {
    error!("the value is not valid").with_hint(hint)
}

/// A whole number and one of `units`, in the smallest of them.
fn with_unit(text: &str, units: &[(&str, u64)], example: &str) -> Result<u64> {
    let invalid = || error!("it is not a whole number and a unit, such as {example}");
    let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let (_, scale) = units.iter().find(|(known, _)| known.eq_ignore_ascii_case(unit)).ok_or_else(invalid)?;
    digits.parse::<u64>().ok().and_then(|number| number.checked_mul(*scale)).ok_or_else(invalid)
}

impl FlagType for Duration {
    fn from_text(text: &str) -> Result<Self> {
        let units = [("ms", 1), ("", 1000), ("s", 1000), ("m", 60_000), ("h", 3_600_000), ("d", 86_400_000)];
        with_unit(text, &units, "90s").map(Self::from_millis)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Bytes(pub u64);

impl FlagType for Bytes {
    fn from_text(text: &str) -> Result<Self> {
        with_unit(text, &[("", 1), ("K", 1 << 10), ("M", 1 << 20), ("G", 1 << 30), ("T", 1 << 40)], "20G").map(Self)
    }
}

/// What a time limit is multiplied by.
#[derive(Clone, Copy, Debug)]
pub struct Factor(pub f64);

impl FlagType for Factor {
    fn from_text(text: &str) -> Result<Self> {
        match text.parse() {
            Ok(factor) if (1e-3..=1e4).contains(&factor) => Ok(Self(factor)),
            _ => Err(error!("it is not a number from 0.001 to 10000")),
        }
    }
}

/// A number, or `auto`, `HOST_CPUS` or `HOST_RAM` (in MiB) followed by nothing, `*N` or `-N`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Amount {
    base: Base,
    change: Change,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Base {
    Number(f64),
    Auto,
    HostCpus,
    HostRam,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Change {
    Times(f64),
    Minus(f64),
}

/// What `HOST_CPUS` and `HOST_RAM` stand for.
#[derive(Clone, Copy)]
pub struct Host {
    pub cpus: f64,
    pub ram_mib: f64,
}

impl Amount {
    pub const AUTO: Self = Self { base: Base::Auto, change: Change::Times(1.0) };
    pub const ZERO: Self = Self { base: Base::Number(0.0), change: Change::Times(1.0) };

    pub fn on(self, host: Host, auto: f64) -> f64 {
        let base = match self.base {
            Base::Number(number) => number,
            Base::Auto => auto,
            Base::HostCpus => host.cpus,
            Base::HostRam => host.ram_mib,
        };
        match self.change {
            Change::Times(factor) => base * factor,
            Change::Minus(less) => (base - less).max(1.0),
        }
    }
}

impl FlagType for Amount {
    fn from_text(text: &str) -> Result<Self> {
        let number = |text: &str| match text.parse::<f64>() {
            Ok(number) if number.is_finite() && number >= 0.0 => Ok(number),
            _ => Err(not_valid("write a number, or auto, HOST_CPUS or HOST_RAM with an optional *FACTOR or -AMOUNT")),
        };
        let (base, change) = match (text.split_once('*'), text.split_once('-')) {
            (Some((base, factor)), _) => (base, Change::Times(number(factor)?)),
            (None, Some((base, less))) => (base, Change::Minus(number(less)?)),
            (None, None) => (text, Change::Times(1.0)),
        };
        let base = match base {
            "auto" => Base::Auto,
            "HOST_CPUS" => Base::HostCpus,
            "HOST_RAM" => Base::HostRam,
            _ => Base::Number(number(base)?),
        };
        Ok(Self { base, change })
    }
}

/// An [`Amount`] that is not zero.
#[derive(Clone, Copy, Debug)]
pub struct Jobs(pub Amount);

impl FlagType for Jobs {
    fn from_text(text: &str) -> Result<Self> {
        match Amount::from_text(text)? {
            Amount::ZERO => Err(not_valid("at least one job is needed")),
            amount => Ok(Self(amount)),
        }
    }
}

/// One use of `--local_resources`: `NAME=AMOUNT`, or the `MEMORY,CPUS,IO` of Bazel 3.
#[derive(Clone, Debug)]
pub struct Resources(pub Vec<(Name, Amount)>);

impl FlagType for Resources {
    fn from_text(text: &str) -> Result<Self> {
        let resource = |resource, amount| Amount::from_text(amount).map(|amount| (name(resource), amount));
        if let Some((name, amount)) = text.split_once('=') {
            return Ok(Self(vec![resource(name, amount)?]));
        }
        match text.split(',').collect::<Vec<_>>()[..] {
            [memory, cpus, _] => Ok(Self(vec![resource("memory", memory)?, resource("cpu", cpus)?])),
            _ => Err(not_valid("write NAME=AMOUNT, such as cpu=8 or memory=HOST_RAM*.5")),
        }
    }
}

/// One use of `--default_test_resources`: `NAME=AMOUNT`, or four amounts with commas between.
#[derive(Clone, Debug)]
pub struct TestResource {
    pub name: Name,
    /// For small, medium, large and enormous tests.
    pub by_size: [Amount; 4],
}

impl FlagType for TestResource {
    fn from_text(text: &str) -> Result<Self> {
        let invalid = || not_valid("write NAME=AMOUNT, or NAME=SMALL,MEDIUM,LARGE,ENORMOUS");
        let (resource, amounts) = text.split_once('=').ok_or_else(invalid)?;
        let amounts = amounts.split(',').map(Amount::from_text).collect::<Result<Vec<_>>>()?;
        let by_size = match amounts[..] {
            [all] => [all; 4],
            _ => amounts.try_into().map_err(|_| invalid())?,
        };
        Ok(Self { name: name(resource), by_size })
    }
}

/// For short, moderate, long and eternal tests. `None`, written as a number below 1, keeps the usual limit.
#[derive(Clone, Copy, Debug, Default)]
pub struct TestTimeouts(pub [Option<Duration>; 4]);

impl FlagType for TestTimeouts {
    fn from_text(text: &str) -> Result<Self> {
        let seconds: Result<Vec<i64>, _> = text.split(',').map(|seconds| seconds.trim().parse()).collect();
        let limit = |seconds: i64| (seconds > 0).then(|| Duration::from_secs(seconds.unsigned_abs()));
        match seconds.as_deref() {
            Ok(&[all]) => Ok(Self([limit(all); 4])),
            Ok(&[short, moderate, long, eternal]) => Ok(Self([short, moderate, long, eternal].map(limit))),
            _ => Err(not_valid("write one number of seconds, or four with commas between")),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sharding {
    #[default]
    Explicit,
    Disabled,
    Forced(u32),
}

impl FlagType for Sharding {
    fn from_text(text: &str) -> Result<Self> {
        match (text, text.strip_prefix("forced=")) {
            ("explicit", _) => Ok(Self::Explicit),
            ("disabled", _) => Ok(Self::Disabled),
            (_, Some(count)) => repeats(count).map(Self::Forced),
            _ => Err(not_valid("write explicit, disabled or forced=N")),
        }
    }
}

pub(super) fn repeats(text: &str) -> Result<u32> {
    match text.parse() {
        Ok(count @ 1..=MOST_REPEATS) => Ok(count),
        _ => Err(error!("'{text}' is not a number from 1 to {MOST_REPEATS}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_are_worked_out_from_the_host() {
        let host = Host { cpus: 8.0, ram_mib: 1024.0 };
        let amount = |text| Amount::from_text(text).ok().map(|amount| amount.on(host, 6.0));
        assert_eq!(
            ["3", "auto", "HOST_CPUS*.5", "HOST_RAM-24", "auto-9"].map(amount),
            [3.0, 6.0, 4.0, 1000.0, 1.0].map(Some)
        );
        assert_eq!(["", "-1", "HOST_CPUS*", "inf", "2*-1", "many"].map(amount), [None; 6]);
    }
}
