//! `Label`

use braze_core::{Label, RepoMapping, Result, bail};

use crate::library::Method;
use crate::{ArcStr, Args, Mismatch, Printer, Thread, Value};

pub const FIELDS: &[&str] = &["name", "package", "repo_name", "workspace_name", "workspace_root"];

pub const METHODS: &[Method<Label>] = &[("relative", relative), ("same_package_label", same_package_label)];

/// `Label(input)`
pub fn construct(thread: &mut Thread, args: Args) -> Result<Label> {
    match args.single("input")? {
        Value::Label(label) => Ok(label),
        Value::Str(text) => thread.parse_label(&text).map_err(|error| error.context("invalid label in Label()")),
        other => Err(Mismatch::new(&other, "string or Label").in_call("Label", "input")),
    }
}

pub fn field(label: Label, name: &str) -> Result<Option<Value>> {
    Ok(Some(match name {
        "name" => label.name.into(),
        "package" => label.package.into(),
        "repo_name" | "workspace_name" | "workspace_root" if RepoMapping::unknown(&label.repo).is_some() => {
            bail!("'{name}' is not allowed on invalid Label {label}")
        }
        "repo_name" | "workspace_name" => label.repo.into(),
        "workspace_root" => label.package_id().repo_exec_path().into(),
        _ => return Ok(None),
    }))
}

fn relative(label: &Label, thread: &mut Thread, args: Args) -> Result<Value> {
    let text: ArcStr = args.single("relName")?;
    let identity = RepoMapping::identity();
    let mapping = thread.file().map_or(&identity, |file| &file.mapping);
    Ok(Label::parse(&text, label.package_id(), mapping)?.into())
}

fn same_package_label(label: &Label, _: &mut Thread, args: Args) -> Result<Value> {
    let name: ArcStr = args.single("target_name")?;
    if let Err(problem) = braze_core::check_target_name(&name) {
        bail!("invalid target name '{name}': {problem}");
    }
    Ok(label.sibling(name.as_str()).into())
}

/// The form that means the same target wherever it is read again.
pub fn write_str(label: Label, out: &mut Printer) {
    let semantics = out.semantics();
    let sigil = match () {
        () if semantics.bzlmod => "@@",
        () if semantics.dialect.major < 6 && label.repo.is_empty() => "",
        () => "@",
    };
    write_with_sigil(label, sigil, out);
}

pub fn write_repr(label: Label, out: &mut Printer) {
    out.push("Label(\"");
    write_short(label, out);
    out.push("\")");
}

/// As `repr` and `print` show it: the main repository goes unnamed.
pub fn write_short(label: Label, out: &mut Printer) {
    let sigil = match () {
        () if label.repo.is_empty() => "",
        () if out.semantics().dialect.major >= 7 => "@@",
        () => "@",
    };
    write_with_sigil(label, sigil, out);
}

fn write_with_sigil(label: Label, sigil: &str, out: &mut Printer) {
    out.push(sigil).push(&label.repo).push("//").push(&label.package).push(":").push(&label.name);
}
