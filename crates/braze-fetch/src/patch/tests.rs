use std::process::Command;

use super::*;

/// The files that `patch` leaves of `files`, as `name=contents` with a `*` after an executable's name.
fn patched(files: &[(&str, &str)], patch: &str, strip: usize) -> Result<Vec<String>> {
    let scratch = tempfile::tempdir().unwrap();
    let (folder, file) = (scratch.path().join("tree"), scratch.path().join("x.patch"));
    fs::create_dir(&folder).unwrap();
    files.iter().for_each(|(name, text)| fs::write(folder.join(name), text).unwrap());
    fs::write(&file, patch).unwrap();
    apply(&file, &folder, strip)?;
    let describe = |entry: fs::DirEntry| {
        let star = if entry.metadata().unwrap().permissions().mode() & 0o100 == 0 { "" } else { "*" };
        format!("{}{star}={}", entry.file_name().display(), fs::read_to_string(entry.path()).unwrap())
    };
    let mut left: Vec<_> = fs::read_dir(folder).unwrap().flatten().map(describe).collect();
    left.sort();
    Ok(left)
}

#[test]
fn hunks_are_found_though_moved_or_with_other_context() {
    let patch =
        "prose\n--- f.orig\t2020\n+++ f\n@@ -1,3 +1,3 @@\n a\n-b\n+B\n\n@@ -5,3 +5,3 @@\n other\n--- x\n+y\n z\n";
    assert_eq!(patched(&[("f", "new\na\nb\n\nc\nd\n-- x\nz")], patch, 0).unwrap(), ["f=new\na\nB\n\nc\nd\ny\nz"]);
}

#[test]
fn a_hunk_that_is_shorter_than_it_says_ends_at_the_next() {
    let patch = "--- f\n+++ f\n@@ -1,2 +1,3 @@\n a\n-b\n+B\n@@ -4 +4 @@\n-d\n+D\n";
    assert_eq!(patched(&[("f", "a\nb\nc\nd\n")], patch, 0).unwrap(), ["f=a\nB\nc\nD\n"]);
}

#[test]
fn git_patches_create_delete_rename_and_change_modes() {
    let patch = "\
diff --git a/new b/new\nnew file mode 100755\n--- /dev/null\n+++ b/new\n@@ -0,0 +1 @@\n+n\n\\ No newline at end of file
diff --git a/empty b/empty\nnew file mode 100644
diff --git a/gone b/gone\ndeleted file mode 100644\n--- a/gone\n+++ /dev/null\n@@ -1 +0,0 @@\n-g
diff --git a/from b/to\nrename from from\nrename to to
diff --git a/a tool b/a tool\nold mode 100644\nnew mode 100755\n-- \n2.39\n";
    let left = patched(&[("gone", "g\n"), ("from", "f"), ("a tool", "t")], patch, 1).unwrap();
    assert_eq!(left, ["a tool*=t", "empty=", "new*=n", "to=f"]);
}

#[test]
fn a_patch_that_does_not_fit_says_where() {
    let failure = |patch, strip| {
        let error = patched(&[("f", "a\n")], patch, strip).unwrap_err();
        format!("{}: {} / {}", error.location().unwrap().line, error.message(), error.hint().unwrap_or_default())
    };
    let change = "--- a/f\n+++ b/f\n@@ -1 +1 @@\n-x\n+y\n";
    assert!(failure(change, 1).starts_with("3: this hunk does not match f near line 1"));
    assert!(
        failure(change, 0)
            .starts_with("0: cannot find the file to patch, 'a/f' / it would be found with patch_args = [\"-p1\"]")
    );
    assert!(
        failure("--- /dev/null\n+++ ../f\n@@ -0,0 +1 @@\n+x\n", 0).contains("'../f', which is outside the repository")
    );
    assert!(failure("--- f\n+++ f\n@@ -1,2 +1,3 @@\n a\n", 0).starts_with("3: the hunk does not have as many lines"));
}

#[test]
fn a_misfit_writes_nothing_and_is_told_apart() {
    let scratch = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| {
        fs::write(scratch.path().join(name), text).unwrap();
        scratch.path().join(name)
    };
    let source = write("f", "a\n");
    let first =
        write("1.patch", "--- a/f\n+++ b/f\n@@ -1 +1 @@\n-a\n+b\n--- /dev/null\n+++ b/d/new\n@@ -0,0 +1 @@\n+n\n");
    let half_fits = write("2.patch", "--- a/f\n+++ b/f\n@@ -1 +1 @@\n-b\n+x\n--- a/g\n+++ b/g\n@@ -1 +1 @@\n-g\n+x\n");
    let last = write("3.patch", "\u{feff}--- a/f\n+++ b/f\n@@ -1 +1 @@\n-b\n+c\n");
    let malformed = write("4.patch", "--- a/f\n+++ b/f\n@@ -x +1 @@\n");
    assert_eq!(Vec::from_iter(touched_files(&first, 1).unwrap()), ["d/new", "f"]);

    apply(&first, scratch.path(), 1).unwrap();
    assert!(matches!(apply(&half_fits, scratch.path(), 1), Err(Failure::Misfit(_))));
    assert!(matches!(apply(&malformed, scratch.path(), 1), Err(Failure::Other(_))));
    apply(&last, scratch.path(), 1).unwrap();
    assert_eq!(fs::read_to_string(&source).unwrap(), "c\n");
}

#[test]
fn what_diff_writes_turns_the_old_file_into_the_new() {
    let scratch = tempfile::tempdir().unwrap();
    for seed in braze_fuzz::seeds(200) {
        let mut random = fastrand::Rng::with_seed(seed);
        let pieces = ["a\n", "a\n", "b\n", "\n", "-- c\n", "++ d\n", "@@ -1 +1 @@\n", "e\r\n", "\\ f\n", "g"];
        let mut lines: Vec<_> = (0..random.usize(..30)).map(|_| random.choice(pieces).unwrap()).collect();
        let old = lines.concat();
        for _ in 0..3 {
            let start = random.usize(..=lines.len());
            lines.splice(start..lines.len().min(start + random.usize(..3)), random.choice(pieces));
        }
        let new = lines.concat();
        fs::write(scratch.path().join("old"), &old).unwrap();
        fs::write(scratch.path().join("new"), &new).unwrap();
        let mut diff = Command::new("diff");
        diff.arg(format!("-U{}", random.usize(..4))).args(["--label=f", "--label=f", "old", "new"]);
        let patch = String::from_utf8(diff.current_dir(scratch.path()).output().unwrap().stdout).unwrap();

        assert_eq!(patched(&[("f", &old)], &patch, 0).unwrap(), [format!("f={new}")], "seed {seed}:\n{patch}");
    }
}

#[test]
fn a_damaged_patch_never_panics_nor_writes_outside() {
    let sound = "diff --git a/f b/g\nrename from f\nrename to g\nnew mode 100755\n--- a/f\n+++ b/g
@@ -1,3 +1,3 @@\n a\n-b\n+B\n c\n@@ -18446744073709551615,1 +5,0 @@\n-d\n\\ No newline at end of file
--- /dev/null\n+++ b/d/../n\t2020\n@@ -0,0 +1 @@\n+n\n";
    for seed in braze_fuzz::seeds(2000) {
        let scratch = tempfile::tempdir().unwrap();
        let (folder, file) = (scratch.path().join("tree"), scratch.path().join("x.patch"));
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join("f"), "a\nb\nc\nd").unwrap();
        fs::write(&file, braze_fuzz::damaged(sound.as_bytes(), seed)).unwrap();

        if let Err(Failure::Misfit(_)) = apply(&file, &folder, 1) {
            assert_eq!(fs::read(folder.join("f")).unwrap(), b"a\nb\nc\nd", "seed {seed}");
        }
        assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 2, "seed {seed}");
    }
}
