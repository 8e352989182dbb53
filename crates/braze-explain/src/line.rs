//! One line, freed of what terminals and outer build systems put around it.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes;

/// A regular expression that is compiled on first use.
macro_rules! regex {
    ($($part:expr),+ $(,)?) => {{
        static REGEX: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new(concat!($($part),+)).expect("the pattern is valid"));
        &*REGEX
    }};
}
pub(crate) use regex;

/// The first group of the first match.
pub fn capture<'a>(regex: &regex::Regex, text: &'a str) -> Option<&'a str> {
    regex.captures(text)?.iter().skip(1).flatten().next().map(|group| group.as_str())
}

/// Text with no escape sequence and no control character.
pub fn printable(raw: &[u8]) -> Cow<'_, str> {
    let is_plain = raw.iter().fold(true, |plain, byte| plain & (b' '..=b'~').contains(byte));
    if is_plain && let Ok(text) = str::from_utf8(raw) {
        return Cow::Borrowed(text);
    }
    let text = String::from_utf8_lossy(raw);
    // Pasting turns the escape character into a stand-in, or drops it.
    let escapes = regex!(
        r"(?:\x1b|\x{241b}|\x{fffd})\[[0-?]*[ -/]*[@-~]|\x{9b}[0-?]*[@-~]",
        r"|\x1b[\]_][^\x07\x1b]*(?:\x07|\x1b\\)|\x1b[()][0-9A-Z]|\x1b[=>78M]",
    );
    let visible = |character: char| match character {
        '\t' | '\u{a0}' => Some(' '),
        '\u{feff}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => None,
        _ => (!character.is_control()).then_some(character),
    };
    Cow::Owned(escapes.replace_all(&text, "").chars().filter_map(visible).collect())
}

/// The output that a line holds as a string of Python or JSON, with its line breaks and other escapes restored.
pub fn embedded_output(raw: &[u8]) -> Option<Vec<u8>> {
    static OPENING: LazyLock<bytes::Regex> = LazyLock::new(|| {
        bytes::Regex::new(r#"(?-u)(?:^|[ (=])b['"]|"(?:log|message|stdout|stderr)": ?""#).expect("the pattern is valid")
    });
    static ESCAPE: LazyLock<bytes::Regex> = LazyLock::new(|| {
        bytes::Regex::new(r"(?-u)\\(?:x([0-9a-f]{2})|u([0-9a-f]{4})|(.))").expect("the pattern is valid")
    });
    let last_break = memchr::memmem::rfind(raw, br"\n")?;
    let start = OPENING.find(&raw[..last_break])?.end();
    let is_only_closing = raw[last_break + 2..].starts_with(b"\"") || raw[last_break + 2..].starts_with(b"'");
    let number = |digits: bytes::Match| u32::from_str_radix(str::from_utf8(digits.as_bytes()).ok()?, 16).ok();
    let restore = |found: &bytes::Captures| match (found.get(1).and_then(number), found.get(2).and_then(number)) {
        (Some(byte), _) => vec![byte as u8],
        (_, Some(code)) => char::from_u32(code).unwrap_or(' ').to_string().into_bytes(),
        _ => match &found[3] {
            // One in the middle of a sentence is part of a value, and may be the very fault.
            b"r" if raw[start + found.get_match().end()..].starts_with(b" (") => br"\r".to_vec(),
            b"n" | b"r" => vec![b'\n'],
            b"t" => vec![b' '],
            other => other.to_vec(),
        },
    };
    Some(ESCAPE.replace_all(&raw[start..if is_only_closing { last_break } else { raw.len() }], restore).into_owned())
}

/// Drops colour codes whose escape character was spelled out or lost on the way.
pub fn without_spelled_colours(text: &str) -> Cow<'_, str> {
    if !text.contains("[0") && !text.contains("[m") {
        return Cow::Borrowed(text);
    }
    regex!(r"(?:\^\[|\\033|\\x1b|\\u001b|\\e|ESC)\[[0-9;]*[mKA]|\[[0-9][0-9;]*m(?:\[K)?|\[m\[K").replace_all(text, "")
}

/// The line as the tool printed it, without timestamps and the like.
pub fn unwrapped(text: &str) -> &str {
    let prefixes = regex!(
        r"^(?: *(?:",
        // `gh run view --log`, which puts the job and the step before the time.
        r"[^:/]* [0-9]{4}-[0-9-]{5}T[0-9:.]+Z",
        r"|[\[(]?(?:[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}[T ])?[0-9]{1,2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]+)?",
        r"(?: ?[AP]M|Z| UTC|[+-][0-9]{2}:?[0-9]{2})?[\])]?",
        r"(?: [0-9]{2}[OE]| - [A-Z]+ -| -|:| +\[?(?:INFO|WARN|WARNING|DEBUG|ERRO|ERROR)\]?)?",
        // Docker, Cloud Build, the kernel's clock.
        r"|#[0-9]+(?: [0-9]+\.[0-9]+)?|[0-9]+\.[0-9]+|Step #[0-9]+(?: - [^:]*)?:|\[ *[0-9]+(?:\.[0-9]+|s)\]",
        // Nix and quoted text; Spack, with its line numbers.
        r"|[A-Za-z0-9_.+-]*>|(?:>> +)?[0-9]+  |npm (?:ERR!|error)",
        // Tags of Maven, Gradle, Compose and the like.
        r"|\[[A-Za-z][A-Za-z0-9_.: -]*\]|[a-z][a-z0-9_-]*[-_][0-9]+ +\||remote:|std(?:err|out):",
        // syslog.
        r"|[A-Z][a-z]{2} +[0-9]+ [0-9:]{8} [^ ]+ [^ ]+:",
        // BitBake, Buildkite and rattler-build draw a bar.
        r"|[|│]",
        r")(?: |$)|##\[[a-z]+\]|\*\*\b|>+\b)*",
    );
    let text = text[prefixes.find(text).map_or(0, |prefix| prefix.end())..].trim();
    // In a report, each line may be quoted as code.
    let unquoted = text.trim_matches(['`', '"']);
    if unquoted.starts_with("ERROR: ") && !text.starts_with("ERROR: ") { unquoted } else { text }
}

/// Spells quotes and colons in ASCII: tools choose theirs by locale, and copying mangles them.
pub fn with_plain_quotes(text: &str) -> Cow<'_, str> {
    if text.is_ascii() && !text.contains('`') && !text.contains('&') {
        return Cow::Borrowed(text);
    }
    let plain = |found: &regex::Captures| if &found[0] == "：" { ": " } else { "'" };
    regex!(r"[`‘’“”«»「」\x{fffd}]+|â€[˜™]|&#39;|&#x27;|&quot;|：").replace_all(text, plain)
}

/// About `limit` bytes of `text`, around `position`.
pub fn excerpt(text: &str, position: usize, limit: usize) -> &str {
    let start = text.floor_char_boundary(position.saturating_sub(limit / 2).min(text.len().saturating_sub(limit)));
    &text[start..text.floor_char_boundary(start + limit)]
}

/// Spots the source code that Clang quotes below a message, which may say anything.
#[derive(Default)]
pub struct Quotes {
    follows_diagnostic: bool,
}

impl Quotes {
    pub fn is_source(&mut self, line: &str) -> bool {
        let is_diagnostic = regex!(r"^[^ ]+:[0-9]+: (?:error|warning|note): ").is_match(line);
        let follows_diagnostic = std::mem::replace(&mut self.follows_diagnostic, is_diagnostic);
        follows_diagnostic && !is_diagnostic && line.ends_with([';', '{', ',']) && !line.contains(" from ")
    }
}
