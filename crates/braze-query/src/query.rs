//! One run of `query`, `cquery` or `aquery`.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use braze_analysis::Analyzer;
use braze_core::{Error, Result, bail, error, name, text};
use braze_options::{Command, Invocation, flag};

use crate::actions::{self, Filter, Listed};
use crate::evaluate::{Evaluator, Problems, Set};
use crate::output::{ActionFormat, Describer, Format};
use crate::spelling::Spelling;
use crate::syntax::{Expr, Function};
use crate::universe::Universe;

pub struct Query {
    expr: Expr,
    wanted: Wanted,
}

#[derive(Clone)]
enum Wanted {
    Targets(Format),
    Actions(ActionFormat, Vec<Filter>),
}

pub struct Answer {
    evaluator: Evaluator,
    found: Found,
}

enum Found {
    Targets { nodes: Set, is_path: bool, format: Format },
    Actions(Vec<Listed>, ActionFormat),
}

impl Query {
    pub fn read(invocation: &Invocation) -> Result<Self> {
        let (command, flags) = (invocation.command, &invocation.flags);
        let expr = Expr::parse(&expression(invocation)?)?;
        for function in expr.functions() {
            check_available(function, invocation)?;
        }
        let wanted = match command {
            Command::Aquery => Wanted::Actions(ActionFormat::of_aquery(flags)?, Filter::around(&expr)?),
            Command::Cquery => Wanted::Targets(Format::of_cquery(flags)?),
            _ => Wanted::Targets(Format::of_query(flags)?),
        };
        Ok(Self { expr, wanted })
    }

    /// The `aquery` expression for all that a build of `patterns` analyses, inside `filters` such as `inputs(".*h")`.
    pub fn about_build(patterns: &[String], filters: &str) -> Result<String> {
        if let Ok(whole) = Expr::parse(filters) {
            let named = whole.patterns().join(", ");
            let error = error!("Specifying build target(s) [{named}] with --skyframe_state is currently not supported");
            return Err(error.with_hint("leave out the targets, or the flag"));
        }
        let term = |written: &String| {
            let (operator, pattern) = written.strip_prefix('-').map_or(('+', &written[..]), |rest| ('-', rest));
            let quote = if pattern.contains('"') { '\'' } else { '"' };
            format!(" {operator} {quote}{pattern}{quote}")
        };
        let all = format!("deps(set(){})", patterns.iter().map(term).collect::<String>());
        let opening = filters.trim_end_matches([')', ' ']);
        Ok(if filters.is_empty() { all } else { format!("{opening}, {all}{}", &filters[opening.len()..]) })
    }

    /// Under `--keep_going`, errors are reported as they are met.
    pub fn evaluate(&self, analyzer: &'static Analyzer, invocation: &Invocation) -> Result<Answer> {
        let loader = analyzer.loader;
        let (flags, is_configured) = (&invocation.flags, invocation.command != Command::Query);
        let mut problems = Problems::new(flags[flag::KEEP_GOING]);
        let scope = match &flags[flag::UNIVERSE_SCOPE][..] {
            [] => self.expr.patterns(),
            given => given.to_vec(),
        };
        let universe = if is_configured {
            Universe::configured(analyzer, invocation, scope, &mut problems)?
        } else {
            Universe::unconfigured(analyzer, invocation, scope)
        };
        let mapping = if flags[flag::CONSISTENT_LABELS] { None } else { Some(loader.repos.mapping(name!(""))?) };
        let root = flags[flag::RELATIVE_LOCATIONS].then(|| invocation.workspace_root.to_string_lossy().into_owned());
        let mut evaluator = Evaluator::new(universe, Spelling::new(mapping, root), problems);
        let nodes = evaluator.evaluate(&self.expr)?;
        let found = match self.wanted.clone() {
            Wanted::Actions(format, mut filters) => {
                Found::Actions(actions::list(&nodes, &evaluator.universe, &mut filters)?, format)
            }
            Wanted::Targets(format) => {
                if is_configured && matches!(format, Format::Graph) {
                    evaluator.look_past(nodes.iter().copied())?;
                }
                Found::Targets { nodes, is_path: self.expr.is_path(), format }
            }
        };
        Ok(Answer { evaluator, found })
    }
}

fn expression(invocation: &Invocation) -> Result<String> {
    let typed = invocation.targets.join(" ");
    match invocation.path_flag(flag::QUERY_FILE) {
        Some(_) if !typed.is_empty() => bail!("an expression and --query_file cannot be given together"),
        Some(path) => text::read_file(&path).map_err(|cause| Error::io("read --query_file", &path, &cause)),
        None if typed.trim().is_empty() => {
            Err(error!("missing query expression")
                .with_hint(format!("braze {} 'deps(//pkg:name)'", invocation.command)))
        }
        None => Ok(typed),
    }
}

fn check_available(function: Function, invocation: &Invocation) -> Result<()> {
    let (command, flags, name) = (invocation.command, &invocation.flags, function.name());
    let only_in = |other| Err(error!("{command} has no function {name}()").with_hint(format!("use it with {other}")));
    match function {
        _ if Filter::FUNCTIONS.contains(&function) && command != Command::Aquery => only_in(Command::Aquery),
        Function::Config if command == Command::Query => only_in(Command::Cquery),
        Function::BuildFiles | Function::LoadFiles | Function::RBuildFiles if command != Command::Query => {
            only_in(Command::Query)
        }
        Function::AllRdeps | Function::RBuildFiles
            if flags[flag::UNIVERSE_SCOPE].is_empty() && !flags[flag::INFER_UNIVERSE_SCOPE] =>
        {
            Err(error!("{name}() needs a universe to search").with_hint("add --universe_scope=//..."))
        }
        _ => Ok(()),
    }
}

impl Answer {
    pub fn is_empty(&self) -> bool {
        match &self.found {
            Found::Targets { nodes, .. } => nodes.is_empty(),
            Found::Actions(actions, _) => actions.is_empty(),
        }
    }

    /// Whether `--keep_going` went past errors, so that some of the answer may be missing.
    pub fn is_partial(&self) -> bool {
        self.evaluator.problems.any()
    }

    pub fn write_to(&self, path: &Path) -> Result<()> {
        let written =
            File::create(path).map(BufWriter::new).and_then(|mut out| self.write(&mut out).and_then(|()| out.flush()));
        written.map_err(|cause| cause.downcast().unwrap_or_else(|cause| Error::io("write", path, &cause)))
    }

    /// An error that is not the writer's own downcasts to [`Error`].
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        match &self.found {
            Found::Targets { nodes, is_path, format } => {
                Describer::new(&self.evaluator).write(nodes, *is_path, *format, out)
            }
            Found::Actions(actions, format) => actions::write(actions, *format, &self.evaluator, out),
        }
    }
}
