//! Follows tracebacks of Starlark and Python to the message that ends them.

use crate::line::{excerpt, regex};

const FRAME_BYTES: usize = 512;

/// What a line is to a traceback.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Other,
    /// The code that is quoted below a frame, which may say anything.
    Source,
    StarlarkError,
    /// The message of a call of `fail()`.
    Fail,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Outside,
    AfterFrame,
    /// The message comes next, and will be this part.
    Awaiting(Part),
}

#[derive(Default)]
pub struct Traceback {
    state: State,
    is_starlark: bool,
    /// The innermost frame so far.
    pub frame: Option<String>,
}

impl Traceback {
    pub fn read(&mut self, line: &str) -> Part {
        if line.starts_with("File \"") && self.read_frame(line) {
            return Part::Other;
        }
        // Bazel has named the function that failed since version 3.5. An excerpt may start there.
        let is_named = line.starts_with("Error in ") && regex!(r"^Error in [a-z_]+:").is_match(line);
        if is_named {
            self.state =
                State::Awaiting(if line.starts_with("Error in fail") { Part::Fail } else { Part::StarlarkError });
        } else if self.state == State::AfterFrame {
            let is_error = regex!(r"^[A-Za-z_.]*(?:Error|ERROR|Exception)").is_match(line);
            let is_source = !is_error && (line.contains(['(', '=', '[']) || !line.contains(' '));
            let is_fail = if is_source { line.contains("fail") } else { !is_error };
            self.state = match (self.is_starlark, is_fail) {
                (false, _) => State::Outside,
                (true, true) => State::Awaiting(Part::Fail),
                (true, false) => State::Awaiting(Part::StarlarkError),
            };
            if is_source {
                return Part::Source;
            }
        }
        match self.state {
            // A message may start with an empty line or a row of stars.
            State::Awaiting(part) if message(line).contains(char::is_alphabetic) => {
                self.state = State::Outside;
                part
            }
            _ => Part::Other,
        }
    }

    fn read_frame(&mut self, line: &str) -> bool {
        let frame = regex!(r#"^File "([^"]+)", line ([0-9]+)(?:, column [0-9]+)?(?:, in ([^ ]+))?"#);
        let Some(found) = frame.captures(excerpt(line, 0, FRAME_BYTES)) else { return false };
        let (file, number) = (&found[1], &found[2]);
        self.is_starlark = regex!(r"\.(?:bzl|bazel|bzlmod)$|BUILD|WORKSPACE").is_match(file);
        self.state = State::AfterFrame;
        let function = found.get(3).map(|function| format!(", in `{}`", function.as_str())).unwrap_or_default();
        self.frame = Some(format!("`{file}:{number}`{function}"));
        true
    }
}

/// The last line of a Starlark traceback, without the name of the function that failed.
pub fn message(line: &str) -> &str {
    line[regex!(r"^Error(?: in [a-z_]+)?:").find(line).map_or(0, |prefix| prefix.end())..].trim()
}
