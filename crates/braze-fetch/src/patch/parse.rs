//! Reading unified diffs, with Git's extensions and whatever prose surrounds them.

use std::iter::Peekable;

use braze_core::{Error, Location, Result, error, paths};

#[derive(Default)]
pub struct FilePatch<'a> {
    /// As written, with the leading folders that are to be stripped; `None` for `/dev/null`.
    pub old_name: Option<String>,
    pub new_name: Option<String>,
    /// The old and the new name, which Git writes without its `a/` and `b/`.
    pub rename: Option<(String, String)>,
    pub is_copy: bool,
    pub mode: Option<u32>,
    pub hunks: Vec<Hunk<'a>>,
}

impl FilePatch<'_> {
    /// The old and the new name without `strip` leading folders.
    pub fn names(&self, strip: usize) -> (Option<String>, Option<String>) {
        if let Some((old, new)) = &self.rename {
            return (stripped(old, strip.saturating_sub(1)), stripped(new, strip.saturating_sub(1)));
        }
        let name = |written: &Option<String>| stripped(written.as_ref()?, strip);
        (name(&self.old_name), name(&self.new_name))
    }
}

/// `None` if the name has fewer folders than are to be stripped.
pub fn stripped(name: &str, strip: usize) -> Option<String> {
    let rest = name.splitn(strip + 1, '/').nth(strip)?;
    Some(paths::normalize(if strip == 0 { rest } else { rest.trim_start_matches('/') }))
}

pub struct Hunk<'a> {
    /// Where its `@@` stands in the patch.
    pub line: u32,
    /// How many lines of the old file come before it.
    pub start: usize,
    /// Whether the patch itself was saved with CRLF, so that its line ends say nothing of the file's.
    pub is_crlf: bool,
    /// Each line's marker (` `, `-` or `+`) and its text with the line's end.
    pub lines: Vec<(u8, &'a [u8])>,
}

/// A line of the patch and what is wrong with it.
type Problem = (u32, String);

pub fn parse(patch: &[u8], place: Location) -> Result<Vec<FilePatch<'_>>> {
    let files = file_patches(patch).map_err(|(line, problem)| Error::new(problem).at(Location { line, ..place }))?;
    if files.is_empty() {
        refuse_other_formats(patch).map_err(|error| error.at(place))?;
    }
    Ok(files)
}

/// A patch may hold only prose, but changes in another format must not pass for that.
fn refuse_other_formats(patch: &[u8]) -> Result<()> {
    let mut previous: &[u8] = &[];
    for line in patch.split(|byte| *byte == b'\n') {
        if line.starts_with(b"\x1b[") {
            return Err(error!("this patch holds a terminal's colour codes").with_hint("make it with --color=never"));
        }
        let is_context_diff = line.starts_with(b"***************");
        let is_normal_diff = matches!((previous, line), ([b'0'..=b'9', ..], [b'<' | b'>', b' ', ..]));
        if is_context_diff || is_normal_diff {
            return Err(error!("this is not a unified diff").with_hint("set patch_tool = \"patch\""));
        }
        previous = line;
    }
    Ok(())
}

fn file_patches(patch: &[u8]) -> Result<Vec<FilePatch<'_>>, Problem> {
    let mut lines = (1..).zip(patch.split_inclusive(|byte| *byte == b'\n')).peekable();
    let mut files: Vec<FilePatch> = Vec::new();
    // Between `diff --git` and the first hunk, lines describe the file that it began.
    let mut in_git_header = false;
    while let Some((number, line)) = lines.next() {
        let text = String::from_utf8_lossy(line);
        let text = text.trim_end_matches(['\r', '\n']);
        if let Some(names) = text.strip_prefix("diff --git ") {
            let (old, new) = split_git_names(names);
            files.push(FilePatch { old_name: file_name(old), new_name: file_name(new), ..FilePatch::default() });
            in_git_header = true;
        } else if let Some(old) = text.strip_prefix("--- ")
            && let Some((_, new)) = lines.next_if(|(_, next)| next.starts_with(b"+++ "))
        {
            let header = if std::mem::take(&mut in_git_header) { files.pop() } else { None };
            let new = String::from_utf8_lossy(&new[4..]);
            let ranges = String::from_utf8_lossy(lines.peek().map(|next| next.1).unwrap_or_default());
            let old_name = name_of_side(old, ranges.starts_with("@@ -0,0 "));
            let new_name = name_of_side(&new, ranges.contains(" +0,0 @@"));
            files.push(FilePatch { old_name, new_name, ..header.unwrap_or_default() });
        } else if text.starts_with("@@ -") {
            let file = files.last_mut().ok_or((number, "no '---' and '+++' lines name this hunk's file".to_owned()))?;
            file.hunks.push(hunk(number, text, line.ends_with(b"\r\n"), &mut lines)?);
        } else if let (true, Some(file)) = (in_git_header, files.last_mut()) {
            git_header(file, text).map_err(|problem| (number, problem.to_owned()))?;
        }
    }
    Ok(files)
}

/// Names may hold spaces, but both are the same unless the file is renamed.
fn split_git_names(names: &str) -> (&str, &str) {
    let halves = names.split_at_checked(names.len() / 2).and_then(|(old, new)| Some((old, new.strip_prefix(' ')?)));
    halves.or(names.split_once(' ')).unwrap_or((names, names))
}

/// `diff -N` marks a missing file with the earliest date, which the files of a reproducible archive have too.
fn name_of_side(text: &str, has_no_lines: bool) -> Option<String> {
    let has_earliest_date = text.contains("\t1970-01-01 ") || text.contains("\t1969-12-31 ");
    if has_earliest_date && has_no_lines { None } else { file_name(text) }
}

fn file_name(text: &str) -> Option<String> {
    let name = text.split('\t').next().unwrap_or(text).trim();
    // Editors turn the tab before the date into spaces.
    let name = name.split("  ").next().unwrap_or(name);
    (name != "/dev/null").then(|| unquoted(name))
}

/// Git and diff write a name with unusual characters, such as any outside ASCII, as a string of C.
fn unquoted(name: &str) -> String {
    let Some(quoted) = name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) else { return name.to_owned() };
    let mut rest = quoted.as_bytes();
    let mut bytes = Vec::new();
    loop {
        let (byte, after) = match rest {
            [] => return String::from_utf8_lossy(&bytes).into_owned(),
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', after @ ..] => {
                ((*high - b'0') * 64 + (*middle - b'0') * 8 + (*low - b'0'), after)
            }
            [b'\\', b'n', after @ ..] => (b'\n', after),
            [b'\\', b't', after @ ..] => (b'\t', after),
            [b'\\', byte, after @ ..] | [byte, after @ ..] => (*byte, after),
        };
        bytes.push(byte);
        rest = after;
    }
}

fn git_header(file: &mut FilePatch, line: &str) -> Result<(), &'static str> {
    let after = |starts: [&str; 2]| starts.into_iter().find_map(|start| line.strip_prefix(start));
    if let Some(mode) = after(["new mode ", "new file mode "]) {
        file.mode = Some(u32::from_str_radix(mode.trim(), 8).map_err(|_| "the mode is not an octal number")?);
        file.old_name.take_if(|_| line.starts_with("new file"));
    } else if let Some(old) = after(["rename from ", "copy from "]) {
        file.rename.get_or_insert_default().0 = unquoted(old);
        file.is_copy = line.starts_with("copy");
    } else if let Some(new) = after(["rename to ", "copy to "]) {
        file.rename.get_or_insert_default().1 = unquoted(new);
    } else if line.starts_with("deleted file mode ") {
        file.new_name = None;
    } else if line == "GIT binary patch" {
        return Err("binary patches are not supported; set patch_tool to a program that applies them");
    }
    Ok(())
}

fn hunk<'a>(
    line: u32,
    header: &str,
    is_crlf: bool,
    lines: &mut Peekable<impl Iterator<Item = (u32, &'a [u8])>>,
) -> Result<Hunk<'a>, Problem> {
    let range = |index: usize| -> Option<(usize, usize)> {
        let range = header.split_whitespace().nth(index)?.get(1..)?;
        let (start, count) = range.split_once(',').unwrap_or((range, "1"));
        Some((start.parse().ok()?, count.parse().ok()?))
    };
    let ranges = range(1).zip(range(2)).ok_or((line, "the hunk's header is malformed".to_owned()))?;
    let ((start, mut old_left), (_, mut new_left)) = ranges;
    let start = if old_left == 0 { start } else { start.saturating_sub(1) };
    let mut hunk = Hunk { line, start, is_crlf, lines: Vec::new() };
    // A patch that ends with only context missing has had its trailing blank lines trimmed.
    while (old_left > 0 || new_left > 0) && (old_left != new_left || lines.peek().is_some()) {
        // Bazel lets the next hunk end one that was edited by hand without being counted again.
        if lines.peek().is_some_and(|(_, next)| next.starts_with(b"@@ -")) {
            break;
        }
        let miscounted = || (line, "the hunk does not have as many lines as its header says".to_owned());
        let (marker, mut text) = match lines.next().ok_or_else(miscounted)?.1 {
            blank @ (b"\n" | b"\r\n") => (b' ', blank),
            [marker @ (b' ' | b'-' | b'+'), text @ ..] => (*marker, text),
            _ => return Err(miscounted()),
        };
        old_left = old_left.checked_sub(usize::from(marker != b'+')).ok_or_else(miscounted)?;
        new_left = new_left.checked_sub(usize::from(marker != b'-')).ok_or_else(miscounted)?;
        if lines.next_if(|(_, next)| next.starts_with(b"\\")).is_some() {
            text = text.strip_suffix(b"\n").unwrap_or(text);
        }
        hunk.lines.push((marker, text));
    }
    Ok(hunk)
}
