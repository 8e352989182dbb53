//! What the rules that ran in this process have returned: the attributes that would fetch the same files again.

use std::collections::BTreeMap;

use braze_core::Name;
use braze_starlark::{Thread, Value};
use parking_lot::Mutex;

use crate::rule::Spec;

/// An entry of the list for each repository, as Starlark.
static ENTRIES: Mutex<BTreeMap<Name, String>> = Mutex::new(BTreeMap::new());

/// A rule that returns no dictionary is reproducible as it was called.
pub fn note(repo: Name, spec: &Spec, returned: &Value, thread: &Thread) {
    let rule = &spec.rule.name;
    let class = format!("{}%{}", rule.file().map(|file| file.to_string()).unwrap_or_default(), rule.name());
    let class = thread.repr(&class.into());
    let mut given = vec![("name", Value::from(repo))];
    for (key, value) in &spec.values {
        given.push((key.as_str(), value.to_value_with(&|label| label.to_string().into(), false)));
    }
    let original = thread.repr(&Value::dict(given));
    let pinned = if returned.type_name() == "dict" { thread.repr(returned) } else { original.clone() };
    let entry = format!(
        r#"    {{
        "original_rule_class": {class},
        "original_attributes": {original},
        "repositories": [{{"rule_class": {class}, "attributes": {pinned}}}],
    }},
"#
    );
    ENTRIES.lock().insert(repo, entry);
}

/// The text of `--experimental_repository_resolved_file`.
pub fn resolved_file() -> String {
    format!("resolved = [\n{}]\n", String::from_iter(ENTRIES.lock().values().cloned()))
}
