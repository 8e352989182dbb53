//! Guesses at what a mistyped name was meant to be.

/// The candidate that is few enough edits away from `typed` to be a likely slip.
pub fn closest<S: AsRef<str>>(typed: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let typed = typed.to_lowercase();
    let most_edits = typed.len().div_ceil(3).min(4);
    candidates
        .into_iter()
        .filter(|candidate| candidate.as_ref().len().abs_diff(typed.len()) <= most_edits)
        .map(|candidate| (strsim::osa_distance(&typed, &candidate.as_ref().to_lowercase()), candidate))
        .filter(|(edits, _)| *edits <= most_edits && *edits < typed.len())
        .min_by(|left, right| (left.0, left.1.as_ref()).cmp(&(right.0, right.1.as_ref())))
        .map(|(_, candidate)| candidate)
}

/// [`closest`], worded as a hint.
pub fn did_you_mean<S: AsRef<str>>(typed: &str, candidates: impl IntoIterator<Item = S>) -> Option<String> {
    closest(typed, candidates).map(|meant| format!("did you mean '{}'?", meant.as_ref()))
}
