//! braze's own preprocessor, which gives what the compiler's `-E -dD -dI` would.
//!
//! The compiler reads every header again for every source. This reads each once (`files`, `source`), and asks the
//! compiler only for its macros, its folders and its features (`probe`). It is not trusted by itself: a source shares a
//! header only if the compiler, behind that header, gives the same declarations. Wherever the compiler would warn, fail
//! or do something rare, it gives up.

mod condition;
mod directives;
mod expand;
mod files;
mod layering;
mod macros;
mod probe;
mod source;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::Arc;

use braze_core::{Digest, Name, NameMap};
use parking_lot::RwLock;
use rustc_hash::FxHashMap;

use self::directives::Run;
use self::files::Files;
use self::layering::ModuleMaps;
pub use self::probe::Probed;
use self::probe::Setting;
use self::source::Token;
use crate::{Compile, Reading};

/// An answer may bring further questions to light.
const MOST_ROUNDS: usize = 12;

/// With what the compiler has to see for itself.
#[derive(Debug, PartialEq, Eq)]
pub struct GaveUp(pub &'static str);

type Result<T> = std::result::Result<T, GaveUp>;

/// What the compiler has said to questions such as `__has_builtin(__builtin_expect)`.
type Answers = RwLock<NameMap<Name>>;

/// For compiles whose inputs no longer change.
pub struct Preprocessor {
    files: Files,
    module_maps: ModuleMaps,
    settings: RwLock<FxHashMap<(Name, Digest), Arc<Setting>>>,
    answers: RwLock<FxHashMap<(Digest, u128), Arc<Answers>>>,
}

/// What decides the compiler's view beside a compile's words.
#[derive(Clone, Copy)]
pub struct Surroundings {
    /// Compiles of one target see the same folders.
    pub target: Name,
    /// A hash of its variables.
    pub environment: u128,
}

#[derive(Default)]
pub struct Preprocessed {
    pub text: Vec<u8>,
    /// All that were read or found by `__has_include`, as the compiler spells them.
    pub files: Vec<Name>,
}

impl Preprocessor {
    pub fn new(execution_root: &Path) -> Self {
        Self {
            files: Files::new(execution_root),
            module_maps: ModuleMaps::new(execution_root),
            settings: RwLock::default(),
            answers: RwLock::default(),
        }
    }

    /// `probe` runs [`Compile::probe`] on a file of the given text.
    pub fn preprocess(
        &self,
        reading: Reading,
        surroundings: Surroundings,
        probe: &dyn Fn(&str) -> Option<Probed>,
    ) -> Result<Preprocessed> {
        let compile = reading.compile;
        if compile.needs_compiler_to_scan() {
            return Err(GaveUp("a flag for the preprocessor"));
        }
        let layering = self.module_maps.layering(compile)?;
        let probe = |text: &str| probe(text).ok_or(GaveUp("a compiler that cannot be asked"));
        let key = (surroundings.target, compile.flags());
        let known = self.settings.read().get(&key).cloned();
        let setting = match known {
            Some(setting) => setting,
            None => {
                let setting = Arc::new(Setting::read(&probe(&probe::for_setting())?, reading)?);
                self.settings.write().insert(key, setting.clone());
                setting
            }
        };
        let answers = self.answers.write().entry((compile.family(), surroundings.environment)).or_default().clone();
        for _ in 0..MOST_ROUNDS {
            let mut run = Run::new(&self.files, &setting, &answers, compile, layering.as_ref());
            let result = run.preprocess(&compile.source);
            if run.questions.is_empty() {
                return result;
            }
            let said = probe::answers(&probe(&probe::for_questions(&run.questions))?, run.questions.len())?;
            answers.write().extend(run.questions.into_iter().zip(said));
        }
        Err(GaveUp("ever more questions"))
    }
}

impl Preprocessed {
    fn print(&mut self, token: Token) {
        self.text.push(b' ');
        self.text.extend_from_slice(token.text.as_bytes());
    }

    /// What `-MD` would write.
    pub fn dependency_file(&self, compile: &Compile) -> String {
        let escaped = |path: &str| path.replace('$', "$$").replace(' ', "\\ ").replace('#', "\\#");
        let mut text = format!("{}:", escaped(&compile.object));
        for file in &self.files {
            text.extend([" \\\n ", &escaped(file.trim_start_matches("./"))]);
        }
        text + "\n"
    }
}
