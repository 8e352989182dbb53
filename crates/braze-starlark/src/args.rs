//! The arguments of a call, as a builtin takes them.

use braze_core::{Error, Name, Result, bail, error};
use smallvec::SmallVec;

use crate::value::did_you_mean;
use crate::{FromValue, Value};

pub(crate) type Positional = SmallVec<[Value; 3]>;

/// A builtin takes its parameters in the order of its signature, then calls [`Args::finish`].
///
/// `required`, `optional` and `or` take the next positional argument, or else the keyword. The `named` forms take
/// only the keyword. Every form but `required`, `named_required` and `raw` treats `None` like an absent argument.
#[derive(Default)]
pub struct Args {
    pub(crate) positional: Positional,
    pub(crate) named: Vec<(Name, Value)>,
    function: Option<Name>,
    /// How many parameters could have taken a positional argument so far.
    taken: usize,
    /// The parameters asked for in vain while keywords were left, one of which may have been misspelt.
    absent: Vec<&'static str>,
}

impl Args {
    pub fn new(positional: impl IntoIterator<Item = Value>, named: Vec<(Name, Value)>) -> Self {
        Args { positional: positional.into_iter().collect(), named, ..Args::default() }
    }

    /// Names the function in messages.
    #[inline]
    pub fn of(mut self, function: Name) -> Self {
        self.function = Some(function);
        self
    }

    pub fn function(&self) -> &'static str {
        self.function.map_or("function", |name| name.as_str())
    }

    /// The next parameter exactly as it was given, `None` included.
    #[inline]
    pub fn raw(&mut self, name: &'static str) -> Result<Option<Value>> {
        let by_position = self.positional.get_mut(self.taken).map(std::mem::take);
        self.taken += 1;
        if by_position.is_none() {
            return Ok(self.named_raw(name));
        }
        if self.named.iter().any(|(keyword, _)| *keyword == name) {
            bail!("{}() got multiple values for argument '{name}'", self.function());
        }
        Ok(by_position)
    }

    pub fn required<T: FromValue>(&mut self, name: &'static str) -> Result<T> {
        match self.raw(name)? {
            Some(value) => self.convert(name, value),
            None => Err(self.missing("positional", name)),
        }
    }

    pub fn optional<T: FromValue>(&mut self, name: &'static str) -> Result<Option<T>> {
        let value = self.raw(name)?;
        self.convert_optional(name, value)
    }

    pub fn or<T: FromValue>(&mut self, name: &'static str, default: T) -> Result<T> {
        Ok(self.optional(name)?.unwrap_or(default))
    }

    pub fn or_default<T: FromValue + Default>(&mut self, name: &'static str) -> Result<T> {
        Ok(self.optional(name)?.unwrap_or_default())
    }

    /// A keyword argument exactly as it was given, `None` included.
    #[inline]
    pub fn named_raw(&mut self, name: &'static str) -> Option<Value> {
        if self.named.is_empty() {
            return None;
        }
        let index = self.named.iter().position(|(keyword, _)| *keyword == name);
        if index.is_none() {
            self.absent.push(name);
        }
        Some(self.named.remove(index?).1)
    }

    pub fn named_required<T: FromValue>(&mut self, name: &'static str) -> Result<T> {
        match self.named_raw(name) {
            Some(value) => self.convert(name, value),
            None => Err(self.missing("named", name)),
        }
    }

    pub fn named<T: FromValue>(&mut self, name: &'static str) -> Result<Option<T>> {
        let value = self.named_raw(name);
        self.convert_optional(name, value)
    }

    pub fn named_or<T: FromValue>(&mut self, name: &'static str, default: T) -> Result<T> {
        Ok(self.named(name)?.unwrap_or(default))
    }

    pub fn named_or_default<T: FromValue + Default>(&mut self, name: &'static str) -> Result<T> {
        Ok(self.named(name)?.unwrap_or_default())
    }

    /// Accepts keywords that have no effect.
    pub fn ignore(&mut self, names: &[&'static str]) {
        for name in names {
            self.named_raw(name);
        }
    }

    /// The only parameter of a function. Finishes the call.
    #[inline]
    pub fn single<T: FromValue>(mut self, name: &'static str) -> Result<T> {
        if self.named.is_empty() && self.positional.len() == self.taken + 1 {
            let value = std::mem::take(&mut self.positional[self.taken]);
            return self.convert(name, value);
        }
        let value = self.required(name)?;
        self.finish()?;
        Ok(value)
    }

    /// `*args`: the positional arguments not taken yet.
    pub fn rest(&mut self) -> Vec<Value> {
        let first = self.taken.min(self.positional.len());
        self.positional.drain(first..).collect()
    }

    /// `**kwargs`: the keyword arguments not taken yet, in the order given.
    pub fn kwargs(&mut self) -> Vec<(Name, Value)> {
        std::mem::take(&mut self.named)
    }

    /// All keyword arguments of a function that takes no positional ones. Finishes the call.
    pub fn into_kwargs(mut self) -> Result<Vec<(Name, Value)>> {
        let named = self.kwargs();
        self.finish()?;
        Ok(named)
    }

    /// Rejects the arguments that no parameter took.
    pub fn finish(self) -> Result<()> {
        let (function, accepted, given) = (self.function(), self.taken, self.positional.len());
        if given > accepted {
            if accepted == 0 {
                bail!("{function}() got unexpected positional argument");
            }
            let plural = if accepted == 1 { "" } else { "s" };
            bail!("{function}() accepts no more than {accepted} positional argument{plural} but got {given}");
        }
        match self.named.first() {
            Some((keyword, _)) => {
                let suggestion = did_you_mean(keyword, self.absent.iter().copied());
                bail!("{function}() got unexpected keyword argument '{keyword}'{suggestion}")
            }
            None => Ok(()),
        }
    }

    fn missing(&self, kind: &str, name: &str) -> Error {
        error!("{}() missing 1 required {kind} argument: {name}", self.function())
    }

    fn convert<T: FromValue>(&self, name: &str, value: Value) -> Result<T> {
        T::from_value(value).map_err(|mismatch| mismatch.in_call(self.function(), name))
    }

    fn convert_optional<T: FromValue>(&self, name: &str, value: Option<Value>) -> Result<Option<T>> {
        value.map_or(Ok(None), |value| self.convert(name, value))
    }
}
