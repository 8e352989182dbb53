//! The `$(NAME)` and `$(function argument)` syntax of attributes.

use braze_core::{Result, bail};

const MAX_NESTING: usize = 10;

/// What a `$` reference stands for.
pub enum Expansion {
    /// May hold further references.
    Variable(String),
    Final(String),
}

/// Replaces `$$`, `$X` and `$(TEXT)`. `look_up` gets `X` or `TEXT`.
pub fn expand(text: &str, look_up: &dyn Fn(&str) -> Result<Expansion>) -> Result<String> {
    let mut expanded = String::with_capacity(text.len());
    expand_into(&mut expanded, text, look_up, 0)?;
    Ok(expanded)
}

fn expand_into(out: &mut String, text: &str, look_up: &dyn Fn(&str) -> Result<Expansion>, depth: usize) -> Result<()> {
    if depth > MAX_NESTING {
        bail!("potentially unbounded recursion during expansion of '{text}'");
    }
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('$') {
        out.push_str(before);
        if let Some(after_escape) = after.strip_prefix('$') {
            out.push('$');
            rest = after_escape;
            continue;
        }
        let reference;
        (reference, rest) = split_reference(after)?;
        match look_up(reference)? {
            Expansion::Variable(value) if value != reference => expand_into(out, &value, look_up, depth + 1)?,
            Expansion::Variable(value) | Expansion::Final(value) => out.push_str(&value),
        }
    }
    out.push_str(rest);
    Ok(())
}

/// Splits the text after a `$` into the reference and what follows it.
fn split_reference(text: &str) -> Result<(&str, &str)> {
    let unsupported = |written: &str, name: &str| {
        bail!(
            "'${written}' syntax is not supported; use '$({name})' instead for \"Make\" variables, or escape the '$' as '$$' if you intended this for the shell"
        )
    };
    match text.chars().next() {
        None => bail!("unterminated $"),
        Some('(') => match text[1..].split_once(')') {
            Some(parts) => Ok(parts),
            None => bail!("unterminated variable reference"),
        },
        Some('@' | '<' | '^') => Ok(text.split_at(1)),
        Some('{') => {
            let name = text[1..].split('}').next().unwrap_or_default();
            unsupported(&format!("{{{name}}}"), name)
        }
        Some(_) => {
            let name = text.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
            unsupported(name, name)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expanded(text: &str) -> String {
        let look_up = |name: &str| match name {
            "PREFIX" => Ok(Expansion::Variable("/usr".to_owned())),
            "INCLUDE" => Ok(Expansion::Variable("$(PREFIX)/include".to_owned())),
            "LOOP" => Ok(Expansion::Variable("$(LOOP)".to_owned())),
            "@" => Ok(Expansion::Final("a$b".to_owned())),
            _ => bail!("$({name}) not defined"),
        };
        expand(text, &look_up).unwrap_or_else(|error| error.message().to_owned())
    }

    #[test]
    fn variables_expand_further_but_paths_do_not() {
        assert_eq!(expanded("-I$(INCLUDE) $$HOME > $@"), "-I/usr/include $HOME > a$b");
        assert_eq!(expanded("$(LOOP)"), "potentially unbounded recursion during expansion of '$(LOOP)'");
        assert!(expanded("echo $HOME").starts_with("'$HOME' syntax is not supported"));
    }
}
