//! Flags that take one of a few words.

use braze_core::{Result, error};

use super::FlagType;
use crate::{FlagValue, Kind};

/// Declares enums whose variants are spelt as words. A word after `|` is another spelling of the same variant.
macro_rules! choices {
    ($($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal $(| $other:literal)*,)* })*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        $(#[$meta])*
        pub enum $name {
            $($(#[$doc])* $variant,)*
        }

        impl $name {
            pub fn word(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }
        }

        impl FlagType for $name {
            const KIND: Kind = Kind::Choice(&[$($word),*]);

            fn from_text(text: &str) -> Result<Self> {
                match text {
                    $($word $(| $other)* => Ok(Self::$variant),)*
                    _ => Err(error!("'{text}' is not valid").with_hint(crate::definition::one_of(&[$($word),*]))),
                }
            }
        }

        impl From<$name> for FlagValue {
            fn from(choice: $name) -> Self {
                Self::Text(choice.word().to_owned())
            }
        }
    )*};
}

choices! {
    AspectDeps { Conservative = "conservative", Precise = "precise", Off = "off", }

    Charset { Utf8 = "utf8", Ascii = "ascii", }

    CombinedReport { None = "none", Lcov = "lcov", }

    CompilationMode { Fastbuild = "fastbuild", Dbg = "dbg", Opt = "opt", }

    ConfigFragments { Off = "off", Direct = "direct", Transitive = "transitive", }

    ConvenienceLinks { Normal = "normal" | "true", Clean = "clean", Ignore = "ignore" | "false", LogOnly = "log_only", }

    #[derive(Default)]
    FastCompile { #[default] Off = "off" | "false", On = "on" | "true", Verify = "verify", }

    /// Which outputs of a cached or remote action come to this machine, beyond those that are needed here.
    #[derive(Default)]
    Downloads { #[default] All = "all", TopLevel = "toplevel", Minimal = "minimal", }

    #[derive(Default)]
    DynamicMode {
        /// As each target's `linkstatic` says.
        #[default]
        Default = "default",
        Off = "off",
        Fully = "fully",
    }

    ExternalWarnings { Keep = "keep", Allow = "allow", }

    /// One word of `--fission`.
    Fission { Yes = "yes", No = "no", Fastbuild = "fastbuild", Dbg = "dbg", Opt = "opt", }

    LockfileMode { Update = "update", Refresh = "refresh", Error = "error", Off = "off", }

    OrderOutput { Auto = "auto", No = "no", Deps = "deps", Full = "full", }

    ReportFormat { Text = "text", Json = "json", Markdown = "markdown", }

    /// What a failed check leads to.
    Severity { Error = "error", Warning = "warning", Off = "off", }

    Strip { Sometimes = "sometimes", Always = "always", Never = "never", }

    Subcommands { Off = "false", On = "true", PrettyPrint = "pretty_print", }

    #[derive(Default)]
    TestCaching {
        /// Reuses a pass unless the test is to run several times.
        #[default]
        Auto = "auto",
        Always = "true",
        Never = "false",
    }

    TestOutput { Summary = "summary", Errors = "errors", All = "all", Streamed = "streamed", }

    TestSummary {
        Short = "short",
        ShortUncached = "short_uncached",
        Terse = "terse",
        Detailed = "detailed",
        DetailedUncached = "detailed_uncached",
        None = "none",
        Testcase = "testcase",
    }

    Transitions { None = "none", Lite = "lite", Full = "full", }

    UploadMode { Wait = "wait_for_upload_complete", NoWait = "nowait_for_upload_complete", Async = "fully_async", }

    When { Auto = "auto", Yes = "yes", No = "no", }
}
