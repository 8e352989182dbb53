//! Finds the documented symbols of a file, and says how the output names things.

use braze_analysis::RuleContext;
use braze_core::{Label, Name, RepoMapping, Result, paths};
use braze_query::message::Message;
use braze_starlark::{ProviderId, Thread, Value};

use crate::docstring::dedent;

/// A repeated field of `ModuleInfo`.
#[derive(Clone, Copy, PartialEq)]
pub struct Section(pub u32, pub &'static str);

const OTHER_SYMBOLS: Section = Section(10, "starlark_other_symbol_info");

/// Describes values as the users of one file see them.
pub struct Describer {
    pub thread: Thread,
    mapping: &'static RepoMapping,
    /// What to call the main repository, if anything.
    main_repo: Option<Name>,
    /// The first name that the file gives to each provider.
    providers: Vec<(ProviderId, String)>,
}

pub fn describe(ctx: &RuleContext, file: Label) -> Result<Message> {
    let loader = ctx.analyzer.loader;
    let (module, outline) = (loader.bzl(file)?, loader.bzl_outline(file)?);
    let mut symbols = Vec::new();
    for global in &outline.globals {
        if let Some(value) = module.get(global.name) {
            collect(global.name, global.name.to_string(), value, &mut symbols);
        }
    }
    let describer = Describer::new(ctx, &symbols)?;
    let is_wanted = |symbol: &str| is_within(symbol, ctx.strings("symbol_names"));

    let mut entries = Vec::new();
    for (symbol, value) in symbols.iter().filter(|(symbol, _)| is_wanted(symbol)) {
        entries.extend(describer.definition(symbol, value, file));
    }
    for global in outline.globals.iter().filter(|global| !global.name.starts_with('_') && is_wanted(&global.name)) {
        if let (Some(doc), Some(value)) = (&global.doc, module.get(global.name))
            && describer.thread.dialect().major >= 9
            && describer.definition(&global.name, value, file).is_none()
        {
            let other = Message::new().with(1, "name", global.name.as_str()).with_set(2, "doc", doc.clone());
            entries.push((OTHER_SYMBOLS, other.with(3, "type_name", value.type_name())));
        }
    }

    let mut message = Message::new().with_set(5, "module_docstring", dedent(&outline.docstring));
    message = message.with(6, "file", describer.label(file));
    entries.sort_by_key(|(Section(number, _), _)| *number);
    for group in entries.chunk_by(|(a, _), (b, _)| a == b) {
        let Section(number, field) = group[0].0;
        message = message.with_all(number, field, group.iter().map(|(_, entry)| entry.clone()));
    }
    Ok(message)
}

/// Lists a public value under its dotted name; for a struct, its members.
fn collect(own_name: Name, symbol: String, value: &Value, symbols: &mut Vec<(String, Value)>) {
    /// Namespaces go a few levels deep. Generated data may go on for longer than the stack.
    const DEEPEST: usize = 100;
    if own_name.starts_with('_') || symbol.matches('.').count() > DEEPEST {
        return;
    }
    match value.as_struct() {
        Some(members) => {
            for (member, value) in members.iter() {
                collect(member, format!("{symbol}.{member}"), value, symbols);
            }
        }
        None => symbols.push((symbol, value.clone())),
    }
}

/// Whether `wanted` is empty, or names the symbol or a struct around it.
fn is_within(symbol: &str, wanted: &[Name]) -> bool {
    let covers =
        |name: &Name| symbol.strip_prefix(name.as_str()).is_some_and(|it| it.is_empty() || it.starts_with('.'));
    wanted.is_empty() || wanted.iter().any(covers)
}

impl Describer {
    fn new(ctx: &RuleContext, symbols: &[(String, Value)]) -> Result<Self> {
        let loader = ctx.analyzer.loader;
        let mut main_repo = None;
        if ctx.attr("render_main_repo_name").as_bool() {
            let module = loader.repos.module(Name::default()).map(|(module, _)| module);
            let workspace = Some(loader.repos.workspace_name()).filter(|it| *it != "_main" && *it != "__main__");
            main_repo = module.filter(|module| !module.is_empty()).or(workspace);
        }
        let mut providers = Vec::new();
        for (symbol, value) in symbols {
            if let Value::Provider(provider) = value {
                providers.push((*provider, symbol.clone()));
            }
        }
        let mapping = loader.repos.mapping(ctx.label.repo)?;
        Ok(Self { thread: loader.thread(), mapping, main_repo, providers })
    }

    /// With the apparent name of its repository.
    pub fn label(&self, label: Label) -> String {
        let repo = match (self.main_repo, self.mapping.apparent_name(label.repo)) {
            (Some(main), _) if label.repo.is_empty() => format!("@{main}"),
            _ if label.repo.is_empty() => String::new(),
            (_, Some(apparent)) => format!("@{apparent}"),
            _ if self.mapping.is_strict() => format!("@@{}", label.repo),
            _ => format!("@{}", label.repo),
        };
        format!("{repo}//{}:{}", label.package, label.name)
    }

    /// `//a/b` for `//a/b:b`
    pub fn short_label(&self, label: Label) -> String {
        let long = self.label(label);
        if paths::basename(&label.package) != label.name.as_str() {
            return long;
        }
        long[..long.len() - label.name.len() - 1].to_owned()
    }

    /// Where something was defined. Without a file, it is built in.
    pub fn origin(&self, name: &str, file: Option<Label>) -> Message {
        let file = file.map_or("<native>".to_owned(), |file| self.label(file));
        Message::new().with_set(1, "name", name.to_owned()).with(2, "file", file)
    }

    pub fn provider_name(&self, provider: ProviderId) -> String {
        let own = self.providers.iter().find(|(known, _)| *known == provider);
        own.map_or(provider.name().to_owned(), |(_, symbol)| symbol.clone())
    }
}
