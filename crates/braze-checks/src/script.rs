//! Decides whether a shell script must fail when a given program cannot start. In doubt, it need not.

/// Makes a genrule's shell stop at the first command that fails, also within a pipeline.
const STRICT_PRELUDE: &str = "genrule-setup.sh";
/// These branch, end the script early, or change what later commands see.
const UNPREDICTABLE: [&str; 21] = [
    "if", "for", "while", "until", "case", "select", "function", "!", "{", "set", "trap", "exit", "exec", "eval",
    "export", "declare", "unset", "cd", "pushd", "source", ".",
];

#[derive(Clone, Copy, PartialEq)]
enum Ending {
    Statement,
    And,
    Pipe,
}

pub fn depends_on(script: &str, program: &str) -> bool {
    let Some(commands) = split(script) else { return false };
    let is_strict =
        matches!(commands.first(), Some((words, _)) if words.last().is_some_and(|it| it.ends_with(STRICT_PRELUDE)));
    let commands = &commands[usize::from(is_strict)..];
    let statements: Vec<_> = commands.split_inclusive(|(_, ending)| *ending == Ending::Statement).collect();
    for (index, statement) in statements.iter().enumerate() {
        // Only the last command of an `&&` list stops a strict shell.
        let is_list = statement.iter().any(|(_, ending)| *ending == Ending::And);
        let decides = index + 1 == statements.len() || is_strict && !is_list;
        for (words, ending) in *statement {
            let name = words[0].as_str();
            if UNPREDICTABLE.contains(&name) || name.contains('=') {
                return false;
            }
            if name.trim_start_matches("./") == program && decides && (is_strict || *ending != Ending::Pipe) {
                return true;
            }
        }
    }
    false
}

/// The simple commands, if the script has nothing else.
fn split(script: &str) -> Option<Vec<(Vec<String>, Ending)>> {
    let mut commands = Vec::new();
    let (mut words, mut word) = (Vec::new(), String::new());
    let mut characters = script.chars().chain(['\n']).peekable();
    while let Some(character) = characters.next() {
        let ending = match character {
            '\'' | '"' => {
                let quoted: String = characters.by_ref().take_while(|next| *next != character).collect();
                if character == '"' && (quoted.contains("$(") || quoted.contains(['`', '\\'])) {
                    return None;
                }
                word.push_str(&quoted);
                continue;
            }
            '\\' => {
                word.extend(characters.next().filter(|escaped| *escaped != '\n'));
                continue;
            }
            '#' if word.is_empty() => {
                while characters.next_if(|next| *next != '\n').is_some() {}
                continue;
            }
            ' ' | '\t' => None,
            ';' | '\n' => Some(Ending::Statement),
            '&' if characters.next_if_eq(&'&').is_some() => Some(Ending::And),
            '|' if characters.peek() != Some(&'|') => Some(Ending::Pipe),
            '&' if !word.ends_with('>') => return None,
            '<' if word.ends_with('<') => return None,
            '|' | '(' | ')' | '`' => return None,
            _ => {
                word.push(character);
                continue;
            }
        };
        words.extend((!word.is_empty()).then(|| std::mem::take(&mut word)));
        if let Some(ending) = ending.filter(|_| !words.is_empty()) {
            commands.push((std::mem::take(&mut words), ending));
        }
    }
    Some(commands)
}

#[cfg(test)]
mod tests {
    use super::depends_on;

    fn genrule(command: &str) -> bool {
        depends_on(&format!("source external/bazel_tools/tools/genrule/genrule-setup.sh; {command}"), "bin/gen")
    }

    #[test]
    fn a_script_fails_with_a_program_that_it_simply_runs() {
        let commands = [
            "bin/gen > out",
            "mkdir -p a\n./bin/gen 2>&1 | sort > out\ntouch b",
            "touch a &&\n 'bin/gen' \\\n x && ls",
        ];
        assert_eq!(commands.map(genrule), [true; 3]);
        assert!(depends_on("bin/gen \"$@\"", "bin/gen"));
    }

    #[test]
    fn anything_else_may_succeed() {
        let commands = [
            "cp bin/gen out",
            "bin/gen > out || true",
            "bin/gen && ls; touch out",
            "if bin/gen; then ls; fi",
            "set +e; bin/gen; ls",
            "LD_PRELOAD=fix.so bin/gen",
            "export LD_LIBRARY_PATH=lib; bin/gen",
            "echo 'a; bin/gen' > out",
            "echo $(ls; bin/gen) > out",
            "cat > out <<EOF\nbin/gen\nEOF",
            "bin/gen & touch out",
            "touch out # ; bin/gen",
        ];
        assert_eq!(commands.map(genrule), [false; 12]);
        assert!(!depends_on("bin/gen; touch out", "bin/gen") && !depends_on("bin/gen | cat", "bin/gen"));
    }
}
