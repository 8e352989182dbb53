//! For an undefined symbol: which objects use it, and what comes nearest to defining it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use braze_core::{Label, pool};
use braze_elf::demangle;
use braze_explain::{Finding, Fix};
use walkdir::{DirEntry, WalkDir};

use crate::Build;
use crate::link::is_object;

const SHOWN: usize = 3;

/// How an object's symbol relates to the missing one, the most telling first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Relation {
    Uses,
    Defines,
    DefinesHidden,
    OtherAbi,
    OtherLinkage,
    OtherSignature,
    OtherScope,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Mention {
    relation: Relation,
    target: String,
    name: String,
    object: String,
}

pub fn add_to(finding: &mut Finding, build: &Build) {
    let Some(missing) = finding.subjects.first().map(|symbol| demangle(symbol)) else { return };
    let mentions = search(build, &missing);
    let (users, near): (Vec<&Mention>, Vec<&Mention>) = mentions.iter().partition(|it| it.relation == Relation::Uses);
    if !users.is_empty() {
        finding.details.retain(|detail| !detail.starts_with("It is used in"));
    }
    finding
        .details
        .extend(users.iter().take(SHOWN).map(|user| format!("Used by `{}` of {}.", user.object, user.target)));
    let user = users.first().map_or("the target that uses it", |user| &user.target);
    let advice: Vec<(String, String)> = near.iter().take(SHOWN).map(|near| near.advice(&missing, user)).collect();
    finding.details.extend(advice.iter().map(|(fact, _)| fact.clone()));
    if let Some((_, fix)) = advice.into_iter().next() {
        finding.fixes = vec![Fix::advice(fix)];
    }
}

impl Mention {
    /// What was found, and what to do about it.
    fn advice(&self, missing: &str, user: &str) -> (String, String) {
        let Mention { target, name, object, .. } = self;
        let (how, fix) = match self.relation {
            Relation::Uses | Relation::Defines => (
                "which is not linked in",
                format!("Add {target} to the `deps` of {user}. If it is there already, give it `alwayslink = True`."),
            ),
            Relation::DefinesHidden => (
                "with hidden visibility",
                format!("Add {target} to the `deps` of {user}, or export the symbol from its shared library."),
            ),
            Relation::OtherAbi => (
                "for another C++ ABI",
                format!("Compile {target} and {user} with the same standard library and `_GLIBCXX_USE_CXX11_ABI`."),
            ),
            Relation::OtherLinkage => (
                "with other linkage",
                "Declare it `extern \"C\"` both where it is used and where it is defined.".into(),
            ),
            Relation::OtherSignature => {
                ("with another signature", format!("Make the definition in {target} match the declaration."))
            }
            Relation::OtherScope => (
                "in another scope",
                format!(
                    "If `{}` in {target} is meant to be `{}`, give it that name.",
                    qualified(name),
                    qualified(missing)
                ),
            ),
        };
        (format!("Nearest: `{name}`, {how}, in `{object}` of {target}."), fix)
    }
}

/// The most telling first.
fn search(build: &Build, missing: &str) -> Vec<Mention> {
    let objects = objects(build);
    let search_part = |part: &[(PathBuf, String)]| -> Vec<Mention> {
        part.iter().flat_map(|(path, target)| mentions(path, target, missing)).collect()
    };
    let mut found: Vec<Mention> = pool::map_chunks(&objects, 64, search_part).into_iter().flatten().collect();
    // The same source may be compiled for tools and targets, with and without -fPIC.
    found.sort();
    found.dedup_by(|one, other| (one.relation, &one.target, &one.name) == (other.relation, &other.target, &other.name));
    found
}

/// This build's objects, and those of other targets that earlier builds left beside them, each with its target.
fn objects(build: &Build) -> Vec<(PathBuf, String)> {
    let planned = || build.actions().flat_map(|action| &action.outputs).filter(|output| is_object(**output));
    let mut objects: Vec<_> = planned().map(|file| (build.locate(*file), file.owner().to_string())).collect();
    let known: BTreeSet<String> = objects.iter().map(|(_, target)| target.clone()).collect();
    let has_extension = |path: &Path, wanted: &str| path.extension().is_some_and(|extension| extension == wanted);
    for root in planned().map(|file| file.root()).collect::<BTreeSet<_>>() {
        let repository = braze_core::sibling_layout::repository_of_root(root).unwrap_or_default();
        let root = build.execution_root.join(root);
        let walk = WalkDir::new(&root).into_iter().filter_entry(|entry| !has_extension(entry.path(), "runfiles"));
        let files = walk.flatten().map(DirEntry::into_path).filter(|path| has_extension(path, "o"));
        let leftovers =
            files.filter_map(|path| Some((owner_of(repository, path.strip_prefix(&root).ok()?.to_str()?)?, path)));
        objects.extend(leftovers.filter(|(target, _)| !known.contains(target)).map(|(target, path)| (path, target)));
    }
    objects
}

/// Objects are at `[external/REPOSITORY/]PACKAGE/_objs/NAME/`, under an output root of `repository`.
fn owner_of(repository: &str, path: &str) -> Option<String> {
    let (folder, rest) = path.split_once("_objs/")?;
    let (repository, package) =
        folder.strip_prefix("external/").and_then(|it| it.split_once('/')).unwrap_or((repository, folder));
    Some(Label::new(repository, package.trim_end_matches('/'), rest.split('/').next()?).to_string())
}

fn mentions(path: &Path, target: &str, missing: &str) -> Vec<Mention> {
    let symbols = braze_elf::symbols(path).unwrap_or_default();
    let identifier = identifier(missing);
    // Mangling keeps identifiers as they are, so few names need to be demangled.
    let candidates = symbols.defined.iter().chain(&symbols.undefined).filter(|symbol| symbol.contains(identifier));
    let mention = |symbol: &String| {
        let name = demangle(symbol);
        let relation = match (relation(&name, missing)?, symbols.defined.contains(symbol)) {
            (Relation::Defines, false) => Relation::Uses,
            (_, false) => return None,
            (Relation::Defines, true) if symbols.hidden.contains(symbol) => Relation::DefinesHidden,
            (relation, true) => relation,
        };
        Some(Mention { relation, target: target.to_owned(), name, object: path.file_name()?.to_str()?.to_owned() })
    };
    candidates.filter_map(mention).collect()
}

/// A test for the symbol that a linker's message calls `missing`.
pub fn is_same_symbol(missing: &str) -> impl Fn(&str) -> bool {
    let missing = demangle(missing);
    let identifier = identifier(&missing).to_owned();
    move |symbol| symbol.contains(&identifier) && relation(&demangle(symbol), &missing) == Some(Relation::Defines)
}

/// Linkers demangle too, each with its own spacing.
fn relation(name: &str, missing: &str) -> Option<Relation> {
    let without_abi = |name: &str| {
        let name =
            ["__cxx11::", "__1::", "[abi:cxx11]"].iter().fold(name.replace(' ', ""), |name, it| name.replace(it, ""));
        name.replace("std::basic_string<char,std::char_traits<char>,std::allocator<char>>", "std::string")
    };
    if identifier(name) != identifier(missing) {
        None
    } else if name.replace(' ', "") == missing.replace(' ', "") {
        Some(Relation::Defines)
    } else if without_abi(name) == without_abi(missing) {
        Some(Relation::OtherAbi)
    } else if qualified(name) != qualified(missing) {
        Some(Relation::OtherScope)
    } else if name.contains('(') != missing.contains('(') {
        Some(Relation::OtherLinkage)
    } else {
        Some(Relation::OtherSignature)
    }
}

/// The name with its scopes, but with no return type, template arguments or parameters.
fn qualified(name: &str) -> String {
    let mut depth = 0;
    let outside_brackets = name.chars().filter(|character| {
        depth += i32::from(matches!(character, '<' | '['));
        let is_outside = depth == 0;
        depth -= i32::from(depth > 0 && matches!(character, '>' | ']'));
        is_outside
    });
    let head: String = outside_brackets.take_while(|character| *character != '(').collect();
    head.trim_end().rsplit(' ').next().unwrap_or_default().to_owned()
}

/// The last word of the qualified name.
fn identifier(name: &str) -> &str {
    let qualified = qualified(name);
    let word = qualified.rsplit("::").next().unwrap_or_default().trim_start_matches('~');
    name.find(word).map_or("", |start| &name[start..start + word.len()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn near_misses_are_told_apart() {
        let new_string = "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >";
        let cases = [
            ("a::Open(std::vector<int, A<int> >)", "a::Open(std::vector<int, A<int>>)", Some(Relation::Defines)),
            ("a::Open(std::string)", &format!("a::Open({new_string})"), Some(Relation::OtherAbi)),
            ("a::Name()", "a::Name[abi:cxx11]()", Some(Relation::OtherAbi)),
            ("open_file", "open_file(char const*)", Some(Relation::OtherLinkage)),
            ("a::File::Open(int) const", "a::File::Open(int)", Some(Relation::OtherSignature)),
            ("int a::Get<int>(int)", "long a::Get<long>(long)", Some(Relation::OtherSignature)),
            ("a::Open(int)", "a::File<b::C>::Open(int)", Some(Relation::OtherScope)),
            ("a::OpenAll(int)", "a::Open(int)", None),
        ];
        for (name, missing, expected) in cases {
            assert_eq!(relation(name, missing), expected, "{name}");
        }
    }
}
