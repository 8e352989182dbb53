//! Logins from a `.netrc` file.

/// The login and password for `host`: its own entry, or else the default one.
pub fn credentials(netrc: &str, host: &str) -> Option<(String, String)> {
    let mut in_macro = false;
    let lines = netrc.lines().map(str::trim).filter(|line| {
        in_macro = line.starts_with("macdef") || (in_macro && !line.is_empty());
        !in_macro && !line.starts_with('#')
    });
    let mut words = lines.flat_map(str::split_whitespace);
    let mut entries: Vec<(Option<&str>, &str, &str)> = Vec::new();
    while let Some(word) = words.next() {
        match (word, entries.last_mut()) {
            ("machine", _) => entries.push((Some(words.next()?), "", "")),
            ("default", _) => entries.push((None, "", "")),
            ("login", Some(entry)) => entry.1 = words.next()?,
            ("password", Some(entry)) => entry.2 = words.next()?,
            _ => {}
        }
    }
    let of = |machine| entries.iter().find(|entry| entry.0 == machine);
    of(Some(host)).or(of(None)).map(|(_, login, password)| ((*login).to_owned(), (*password).to_owned()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_host_gets_its_own_login_before_the_default() {
        let netrc =
            "# machine a login no\nmacdef m\nmachine b login no\n\nmachine a\n login me password pw\ndefault login any";
        assert_eq!(super::credentials(netrc, "a"), Some(("me".into(), "pw".into())));
        assert_eq!(super::credentials(netrc, "b"), Some(("any".into(), String::new())));
    }
}
