//! Fitting hunks to a file: they may have moved, and some of their context may differ.

use super::parse::Hunk;

/// How many lines of context at each end of a hunk may be ignored, as in GNU patch.
const MAX_FUZZ: usize = 2;

/// The new contents, or the first hunk that fits nowhere.
pub fn apply<'a>(old: &[u8], hunks: &'a [Hunk<'a>]) -> Result<Vec<u8>, &'a Hunk<'a>> {
    let old: Vec<&[u8]> = old.split_inclusive(|byte| *byte == b'\n').collect();
    let is_crlf = old.first().is_some_and(|line| line.ends_with(b"\r\n"));
    let mut new = Vec::new();
    let (mut done, mut drift) = (0, 0_isize);
    for hunk in hunks {
        let fit = |fuzz| {
            let (skipped, lines) = without_context(&hunk.lines, fuzz)?;
            let expected = hunk.start.saturating_add(skipped);
            Some((expected, locate(&old, done, expected.saturating_add_signed(drift), lines)?, lines))
        };
        let (expected, found, lines) = (0..=MAX_FUZZ).find_map(fit).ok_or(hunk)?;
        drift = found.wrapping_sub(expected).cast_signed();
        append(&mut new, &old[done..found]);
        done = found;
        for (marker, text) in lines {
            match marker {
                b' ' => append(&mut new, &[old[done]]),
                b'+' if hunk.is_crlf && !is_crlf => {
                    append(&mut new, &[content(text)]);
                    if text.ends_with(b"\n") {
                        new.push(b'\n');
                    }
                }
                b'+' => append(&mut new, &[*text]),
                _ => {}
            }
            done += usize::from(*marker != b'+');
        }
    }
    append(&mut new, &old[done..]);
    Ok(new)
}

/// A line that was the last, and had no line end, gets one if others now follow it.
fn append(text: &mut Vec<u8>, lines: &[&[u8]]) {
    for line in lines {
        if text.last().is_some_and(|last| *last != b'\n') {
            text.push(b'\n');
        }
        text.extend_from_slice(line);
    }
}

/// A line without its end.
fn content(line: &[u8]) -> &[u8] {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    line.strip_suffix(b"\r").unwrap_or(line)
}

type Line<'a> = (u8, &'a [u8]);

/// Drops up to `fuzz` lines of context from each end, and says how many from the first. Some old line must remain.
fn without_context<'a, 'b>(lines: &'b [Line<'a>], fuzz: usize) -> Option<(usize, &'b [Line<'a>])> {
    let is_context = |line: &&Line| line.0 == b' ';
    let first = lines.iter().take(fuzz).take_while(is_context).count();
    let last = lines[first..].iter().rev().take(fuzz).take_while(is_context).count();
    let kept = &lines[first..lines.len() - last];
    (fuzz == 0 || kept.iter().any(|line| line.0 != b'+')).then_some((first, kept))
}

/// The place nearest to `expected`, and not before `earliest`, where the old side of `lines` stands.
fn locate(old: &[&[u8]], earliest: usize, expected: usize, lines: &[Line]) -> Option<usize> {
    let wanted: Vec<_> = lines.iter().filter(|line| line.0 != b'+').map(|line| content(line.1)).collect();
    let matches = |at: &usize| old[*at..].iter().zip(&wanted).all(|(line, wanted)| content(line) == *wanted);
    let latest = old.len().checked_sub(wanted.len()).filter(|latest| *latest >= earliest)?;
    let expected = expected.clamp(earliest, latest);
    // Outwards from where it should be, so that a patch of many hunks does not read the file once for each.
    let distances = 0..=(expected - earliest).max(latest - expected);
    let places = distances.flat_map(|distance| [expected.wrapping_sub(distance), expected + distance]);
    places.filter(|at| (earliest..=latest).contains(at)).find(matches)
}
