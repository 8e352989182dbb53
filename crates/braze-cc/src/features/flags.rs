//! Flags with `%{variables}` in them, and the groups that repeat them or leave them out.

use braze_core::{Name, Result, bail, error, name};

use super::variables::{Scope, Variable, VariableName};

#[derive(Clone, Debug)]
pub struct Template(Vec<Chunk>);

#[derive(Clone, Copy, Debug)]
enum Chunk {
    Text(Name),
    Variable(VariableName),
}

impl Template {
    pub fn parse(flag: &str) -> Result<Self> {
        let mut chunks = Vec::new();
        let mut rest = flag;
        while let Some((before, after)) = rest.split_once('%') {
            chunks.push(Chunk::Text(name(before)));
            if let Some(after) = after.strip_prefix('%') {
                chunks.push(Chunk::Text(name!("%")));
                rest = after;
                continue;
            }
            match after.strip_prefix('{').and_then(|inside| inside.split_once('}')) {
                Some((variable, after)) if !variable.is_empty() => {
                    // `%{path:...}` marks literal text as a path for Bazel to shorten, which braze never does.
                    chunks.push(match variable.strip_prefix("path:") {
                        Some(path) => Chunk::Text(name(path)),
                        None => Chunk::Variable(VariableName::new(variable)),
                    });
                    rest = after;
                }
                _ => {
                    return Err(error!("invalid toolchain configuration: a stray '%' in the flag '{flag}'")
                        .with_hint("write %{name} for a build variable and %% for a percent sign"));
                }
            }
        }
        chunks.push(Chunk::Text(name(rest)));
        Ok(Self(chunks))
    }

    /// The text, if it holds no variable.
    pub(super) fn constant(&self) -> Option<String> {
        self.fill(|_| None)
    }

    /// The text with `%s` for `wanted`, if that is its only variable.
    pub(super) fn format_for(&self, wanted: Name) -> Option<String> {
        self.fill(|variable| (variable.whole == wanted).then_some("%s")).filter(|_| self.constant().is_none())
    }

    fn fill<'a>(&'a self, mut value: impl FnMut(VariableName) -> Option<&'a str>) -> Option<String> {
        let text = |chunk: &'a Chunk| match chunk {
            Chunk::Text(text) => Some(text.as_str()),
            Chunk::Variable(variable) => value(*variable),
        };
        self.0.iter().map(text).collect()
    }

    pub(super) fn expand(&self, scope: Scope<'_>) -> Result<String> {
        let mut last = Name::default();
        let filled = self.fill(|variable| {
            last = variable.whole;
            scope.get(variable)?.as_text()
        });
        filled.ok_or_else(|| match scope.get(VariableName::new(&last)) {
            Some(_) => error!("invalid toolchain configuration: the variable '{last}' is a list, not a string")
                .with_hint(format!("give its flag_group iterate_over = \"{last}\"")),
            None => missing(last),
        })
    }
}

fn missing(variable: Name) -> braze_core::Error {
    error!("invalid toolchain configuration: cannot find the variable '{variable}'")
        .with_hint(format!("give its flag_group expand_if_available = \"{variable}\""))
}

#[derive(Clone, Copy, Debug)]
pub enum Condition {
    Available(VariableName),
    NotAvailable(VariableName),
    True(VariableName),
    /// A variable that is not available is neither true nor false.
    False(VariableName),
    Equal(VariableName, Name),
}

impl Condition {
    fn holds(self, scope: Scope<'_>) -> bool {
        match self {
            Self::Available(variable) => scope.get(variable).is_some(),
            Self::NotAvailable(variable) => scope.get(variable).is_none(),
            Self::True(variable) => scope.get(variable).is_some_and(Variable::is_true),
            Self::False(variable) => scope.get(variable).is_some_and(|value| !value.is_true()),
            Self::Equal(variable, text) => scope.get(variable).and_then(Variable::as_text) == Some(&text),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct FlagGroup {
    pub flags: Vec<Template>,
    pub groups: Vec<FlagGroup>,
    pub iterate_over: Option<VariableName>,
    /// Tested once, before any iteration.
    pub conditions: Vec<Condition>,
}

impl FlagGroup {
    pub(super) fn expand(&self, scope: Scope<'_>, words: &mut Vec<String>) -> Result<()> {
        if !self.conditions.iter().all(|condition| condition.holds(scope)) {
            return Ok(());
        }
        let Some(variable) = self.iterate_over else { return self.expand_once(scope, words) };
        let list = variable.whole;
        let mut expand_for = |item: &Variable| self.expand_once(Scope::Item { list, item, outer: &scope }, words);
        match scope.get(variable) {
            Some(Variable::List(items)) => items.iter().try_for_each(|item| expand_for(&Variable::Text(*item))),
            Some(Variable::Sequence(items)) => items.iter().try_for_each(expand_for),
            Some(_) => bail!("invalid toolchain configuration: cannot iterate over '{list}', which is not a list"),
            None => Err(missing(list)),
        }
    }

    fn expand_once(&self, scope: Scope<'_>, words: &mut Vec<String>) -> Result<()> {
        for flag in &self.flags {
            words.push(flag.expand(scope)?);
        }
        self.groups.iter().try_for_each(|group| group.expand(scope, words))
    }

    pub(super) fn format_for(&self, variable: Name) -> Option<String> {
        let own = self.flags.iter().find_map(|flag| flag.format_for(variable));
        own.or_else(|| self.groups.iter().find_map(|group| group.format_for(variable)))
    }
}

#[cfg(test)]
mod tests {
    use super::super::Variables;
    use super::*;

    fn expand(flag: &str) -> Result<String> {
        let mut variables = Variables::default();
        variables.set(name("file"), name("a.o"));
        variables.set(name("list"), vec![name("x")]);
        Template::parse(flag)?.expand(Scope::Top(&variables))
    }

    #[test]
    fn variables_and_percent_signs_are_replaced() {
        assert_eq!(expand("-o%{file},100%%,%%{file}").unwrap(), "-oa.o,100%,%{file}");
    }

    #[test]
    fn each_mistake_is_named() {
        let message = |flag| expand(flag).unwrap_err().message().split_once(": ").unwrap().1.to_owned();
        assert_eq!(message("50%"), "a stray '%' in the flag '50%'");
        assert_eq!(message("%{file"), "a stray '%' in the flag '%{file'");
        assert_eq!(message("%{file}%{other}"), "cannot find the variable 'other'");
        assert_eq!(message("%{list}"), "the variable 'list' is a list, not a string");
    }
}
