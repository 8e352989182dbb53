//! The commands that read rc files and flags from the table.

use std::fmt;

macro_rules! commands {
    ($($variant:ident $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Command {
            $($variant,)*
        }

        impl Command {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

commands! {
    Aquery "aquery",
    Build "build",
    CanonicalizeFlags "canonicalize-flags",
    Clean "clean",
    CompileCommands "compile-commands",
    Config "config",
    Coverage "coverage",
    Cquery "cquery",
    Dump "dump",
    Explain "explain",
    Fetch "fetch",
    Help "help",
    Info "info",
    Install "install",
    Mod "mod",
    Query "query",
    Run "run",
    Shutdown "shutdown",
    Sync "sync",
    Test "test",
    Vendor "vendor",
    Version "version",
    Why "why",
}

impl Command {
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|command| command.name() == name)
    }

    pub fn needs_workspace(self) -> bool {
        Commands::LOADING.contains(self)
    }

    /// Whether it builds or queries something, which a flag that braze lacks could make wrong.
    pub fn has_result(self) -> bool {
        self.needs_workspace()
            && !matches!(self, Self::CanonicalizeFlags | Self::Clean | Self::Config | Self::Dump | Self::Info)
    }

    pub fn runs_tests(self) -> bool {
        matches!(self, Self::Coverage | Self::Test)
    }

    /// The rc sections that apply, the most general first. `common` and `always` come before them all.
    pub(crate) fn rc_sections(self) -> Vec<&'static str> {
        let inherited: &[&str] = match self {
            Self::Build | Self::Sync => &[],
            Self::Coverage | Self::Cquery | Self::Fetch | Self::Vendor => &["build", "test"],
            _ if Commands::BUILDING.contains(self) => &["build"],
            _ => &[],
        };
        [&["always", "common"], inherited, &[self.name()]].concat()
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The places where a flag may stand: after some commands, or before any as a startup option.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Commands(u32);

impl Commands {
    pub const STARTUP: Self = Self(1 << Command::ALL.len());
    pub const EVERY: Self = Self(Self::STARTUP.0 - 1);
    /// Those that read packages.
    pub const LOADING: Self =
        Self::EVERY.without(Self::of(&[Command::Explain, Command::Help, Command::Shutdown, Command::Version]));
    /// Those that have a build configuration.
    pub const BUILDING: Self = Self::LOADING.without(Self::of(&[Command::Dump, Command::Mod, Command::Query]));
    pub const QUERYING: Self = Self::of(&[Command::Aquery, Command::Cquery, Command::Query]);

    pub const fn of(commands: &[Command]) -> Self {
        match commands {
            [] => Self(0),
            [first, rest @ ..] => Self(1 << *first as u32 | Self::of(rest).0),
        }
    }

    pub const fn and(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn contains(self, command: Command) -> bool {
        self.overlaps(Self::of(&[command]))
    }

    pub fn covers(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }
}
