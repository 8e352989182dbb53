//! One run of Starlark code: its call stack, and what the host wants its builtins to know.

use std::any::Any;
use std::sync::Arc;

use braze_core::{Dialect, Frame, Label, Location, Name, Result, bail, report};

use crate::syntax::Position;
use crate::{Args, FileInfo, Printer, Value, profile};

/// Recursion is an error anyway, so only generated code can come near this.
const MAX_CALL_DEPTH: usize = 2000;

/// What the language's behaviour depends on.
#[derive(Clone, Copy, Debug, Default)]
pub struct Semantics {
    pub dialect: Dialect,
    pub bzlmod: bool,
}

type PrintHandler = Box<dyn FnMut(Location, &str) + Send>;

/// The state of one evaluation. Making one costs next to nothing.
pub struct Thread {
    semantics: Semantics,
    context: Option<Arc<dyn Any + Send + Sync>>,
    print: Option<PrintHandler>,
    stack: Vec<Activation>,
}

/// A Starlark function, or the top level of a file, that is running.
struct Activation {
    function: Name,
    /// The address of the function's code, the same for all closures of it.
    code: usize,
    file: &'static FileInfo,
    /// Of its latest call.
    position: Position,
}

impl Activation {
    fn location(&self) -> Location {
        self.position.in_file(self.file.path)
    }
}

impl Thread {
    pub fn new(semantics: Semantics) -> Self {
        Thread { semantics, context: None, print: None, stack: Vec::new() }
    }

    /// Gives builtins something to find with [`Thread::context`], such as the package being built.
    pub fn with_context(mut self, context: Arc<dyn Any + Send + Sync>) -> Self {
        self.context = Some(context);
        self
    }

    /// Sends what `print` writes to `handler` instead of the terminal.
    pub fn with_print_handler(mut self, handler: impl FnMut(Location, &str) + Send + 'static) -> Self {
        self.print = Some(Box::new(handler));
        self
    }

    /// The context, if it is a `T`.
    pub fn context<T: Any>(&self) -> Option<&T> {
        self.context.as_deref()?.downcast_ref()
    }

    /// Like [`Thread::context`], for a builtin that needs the thread mutably meanwhile.
    pub fn context_arc<T: Any + Send + Sync>(&self) -> Option<Arc<T>> {
        self.context.clone()?.downcast().ok()
    }

    pub fn semantics(&self) -> Semantics {
        self.semantics
    }

    pub fn dialect(&self) -> Dialect {
        self.semantics.dialect
    }

    pub fn printer(&self) -> Printer {
        Printer::new(self.semantics)
    }

    /// Starlark's `str(value)`.
    pub fn str(&self, value: &Value) -> String {
        let mut out = self.printer();
        out.str(value);
        out.finish()
    }

    /// Starlark's `repr(value)`.
    pub fn repr(&self, value: &Value) -> String {
        let mut out = self.printer();
        out.repr(value);
        out.finish()
    }

    pub fn call(
        &mut self,
        function: &Value,
        positional: impl IntoIterator<Item = Value>,
        named: Vec<(Name, Value)>,
    ) -> Result<Value> {
        self.call_with(function, Args::new(positional, named))
    }

    pub fn call_with(&mut self, function: &Value, args: Args) -> Result<Value> {
        match function {
            Value::Function(function) => function.call(self, args),
            Value::Builtin(builtin) if profile::is_on() => {
                profile::note(Some(profile::Function { name: builtin.name(), file: braze_core::name!("<builtin>") }));
                let result = builtin.call(self, args);
                profile::note(None);
                result
            }
            Value::Builtin(builtin) => builtin.call(self, args),
            Value::Provider(provider) => provider.call(self, args),
            Value::Object(object) if object.is_callable() => object.to_arc().call(self, args),
            _ => bail!("'{}' object is not callable", function.type_name()),
        }
    }

    /// The file of the innermost Starlark function; `None` when the host itself called the running builtin.
    pub fn file(&self) -> Option<&'static FileInfo> {
        self.stack.last().map(|activation| activation.file)
    }

    /// Reads a label as `Label()` does: relative to [`Thread::file`].
    pub fn parse_label(&self, text: &str) -> Result<Label> {
        match self.file() {
            Some(file) => file.parse_label(text),
            None => Label::parse_canonical(text),
        }
    }

    /// Where the running builtin was called.
    pub fn location(&self) -> Location {
        self.stack.last().map(Activation::location).unwrap_or_default()
    }

    /// Where the outermost call was made: for a rule inside a macro, the line of the BUILD file.
    pub fn outermost_location(&self) -> Location {
        self.stack.first().map(Activation::location).unwrap_or_default()
    }

    /// How many Starlark frames there are. The top level of a file counts as one, named `<toplevel>`.
    pub fn depth(&self) -> usize {
        self.stack.len()
    }

    /// The Starlark frames, outermost first. In a BUILD file the second is the `generator_function`.
    pub fn call_stack(&self) -> impl Iterator<Item = Frame> {
        self.stack.iter().map(|activation| Frame { function: activation.function, location: activation.location() })
    }

    pub(crate) fn print(&mut self, message: &str) {
        let location = self.location();
        match &mut self.print {
            Some(handler) => handler(location, message),
            None => report::debug(location, message),
        }
    }

    pub(crate) fn enter(&mut self, function: Name, code: usize, file: &'static FileInfo) -> Result<()> {
        if self.stack.iter().any(|activation| activation.code == code) {
            bail!("function '{function}' called recursively");
        }
        if self.stack.len() >= MAX_CALL_DEPTH {
            bail!("calls are nested more than {MAX_CALL_DEPTH} deep");
        }
        profile::note(Some(profile::Function { name: function, file: file.path }));
        self.stack.push(Activation { function, code, file, position: Position::default() });
        Ok(())
    }

    pub(crate) fn leave(&mut self) {
        profile::note(None);
        self.stack.pop();
    }

    pub(crate) fn set_position(&mut self, position: Position) {
        if let Some(activation) = self.stack.last_mut() {
            activation.position = position;
        }
    }
}
