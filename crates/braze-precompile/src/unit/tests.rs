use super::*;

fn read(text: &str, catalogue: &Catalogue) -> Unit {
    let words = ["c++", "-c", "a.cc", "-o", "a.o", "-MF", "a.d"].map(str::to_owned);
    let compile = &Compile::parse(words.into(), "a.cc").unwrap();
    Unit::read(text.as_bytes(), Reading { compile, builtin_folders: &["/usr/include".into()], catalogue })
}

#[test]
fn a_unit_is_the_same_whatever_was_read_before() {
    let long = format!("int {};", "long_name".repeat(40));
    let pieces = [
        long.as_str(),
        "\n#define A\n",
        "\n#pragma pack(1)\n",
        "\n# 1 \"a.h\" 1\n",
        "\n# 1 \"/usr/include/b.h\" 1 3\n",
        "namespace a {",
        "extern \"C\" {",
        "}",
        "void f() {}",
        "struct S {",
        "const char *raw = R\"(\n#define B\n",
        ")\";",
    ];
    let kept = Catalogue::default();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        // Half are the long one, or few passages would be worth keeping.
        let mut piece = || pieces[if random.bool() { 0 } else { random.usize(..pieces.len()) }];
        let text: String = (0..10).map(|_| piece()).collect();
        assert_eq!(read(&text, &kept).digest, read(&text, &Catalogue::default()).digest, "{text}");
    }
}

/// `path` as an `#include` of `operand` enters it.
fn file(operand: &str, path: &str, text: &str) -> String {
    format!("\n#include {operand}\n# 1 \"{path}\" 1\n{text}\n# 1 \"a.cc\" 2\n")
}

fn version_of_user(text: &str) -> u64 {
    read(text, &Catalogue::default()).parts.iter().find(|part| part.name == "user.h").unwrap().version
}

#[test]
fn a_header_has_one_version_whether_or_not_it_is_the_first_to_include_an_umbrella() {
    let first = file("<Umbrella>", "lib/Umbrella", &format!("int own;{}", file("<part.h>", "lib/part.h", "int a;")));
    let again = file("<Umbrella>", "lib/Umbrella", "#include <part.h>");
    let user = |text: &str| file("\"user.h\"", "user.h", text);
    assert_eq!(version_of_user(&user(&first)), version_of_user(&(first.clone() + &user(&again))));
}

#[test]
fn a_standard_header_is_not_taken_for_another_of_its_name() {
    let standard = file("<time.h>", "/usr/include/time.h", "int time();");
    let other = file("\"absl/time.h\"", "absl/time.h", "int now();");
    let user = file("\"user.h\"", "user.h", "#include <time.h>");
    assert_eq!(version_of_user(&format!("{standard}{user}")), version_of_user(&format!("{standard}{other}{user}")));
}
