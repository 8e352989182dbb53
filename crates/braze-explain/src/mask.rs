//! Takes out of a report what should not reach a public bug tracker.

use crate::line::regex;

pub fn mask(text: &str) -> String {
    let replacements = [
        (regex!(r"(://)[^/\s@]+@"), "$1***@"),
        (regex!(r#"(?i-u)((?:authorization|cookie)[=:] ?(?:(?:bearer|basic|token) )?|\bbearer )[!#-&(-~]+"#), "$1***"),
        (
            regex!(
                r"(?i-u)((?:token|secret|passw(?:or)?d|passphrase|credential|signature|[_-]key|apikey|[_-]auth|_pass",
                r"|_pat\b|[?&](?:key|sig))",
                r#"[\w-]*["']?=|--(?:password|token|api[_-]key) )["']?[!#-%(-~]+["']?"#,
            ),
            "$1***",
        ),
        (
            regex!(
                r"(?-u)\b(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_|sk-|pypi-|AIza)[\w-]{16,}",
                r"|\bA[KS]IA[A-Z0-9]{16}|\beyJ[\w-]+\.[\w-]+\.[\w-]+",
            ),
            "***",
        ),
        (regex!(r#"(?:[A-Za-z]:[/\\][Uu]sers|/Users|(?:/usr/local/google|/var)?/home[0-9]*)[/\\][^/\\\s:'"`]+"#), "~"),
        (regex!(r#"(^|[\s='"`:(])/root/"#), "$1~/"),
        (regex!(r"_bazel_[^/\\\s]+([/\\](?:[0-9a-z]{8,32}|install|cache)[/\\])"), "_bazel_USER$1"),
    ];
    replacements.into_iter().fold(text.to_owned(), |text, (secret, mask)| secret.replace_all(&text, mask).into_owned())
}
