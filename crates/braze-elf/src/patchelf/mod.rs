//! The command `patchelf`.

mod arguments;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;

use self::arguments::{Arguments, DynamicEdits, Edits, HELP, OS_ABIS, Query, Request};
use crate::edit::{Editor, SearchPathKind, edit_file};
use crate::error::InFile;
use crate::read::consts::*;
use crate::read::{Elf, Mapped};
use crate::{Error, Fault};

/// The release whose command line this is. Tools such as auditwheel check it.
const COMPATIBLE_VERSION: &str = "0.19.2";

/// Runs the command and returns its exit code: 1 if any file failed, which is then left as it was.
pub fn main(words: &[OsString], out: &mut dyn Write, err: &mut dyn Write) -> io::Result<u8> {
    match arguments::parse(words) {
        Ok(Request::Help) => write!(out, "{HELP}")?,
        Ok(Request::Version) => writeln!(out, "patchelf {COMPATIBLE_VERSION} (braze {})", env!("CARGO_PKG_VERSION"))?,
        Ok(Request::Run(arguments)) => return run(&arguments, out, err),
        Err(message) => {
            writeln!(err, "patchelf: {message}\n  hint: --help lists the options")?;
            return Ok(1);
        }
    }
    Ok(0)
}

fn run(arguments: &Arguments, out: &mut dyn Write, err: &mut dyn Write) -> io::Result<u8> {
    if arguments.wants_resolution_cache {
        writeln!(err, "patchelf: warning: no resolution cache is written; the loader will search as usual")?;
    }
    let mut code = 0;
    for file in &arguments.files {
        if arguments.debug {
            writeln!(err, "patchelf: handling {}", file.display())?;
        }
        let printed = print(arguments, file).in_file(file);
        if let Ok(text) = &printed {
            out.write_all(text)?;
        }
        match printed.and_then(|_| edit(arguments, file)) {
            Ok(warnings) => {
                for warning in warnings {
                    writeln!(err, "patchelf: warning: {}: {warning}", file.display())?;
                }
            }
            Err(error) => {
                writeln!(err, "patchelf: {error}")?;
                error.fault.hint().map_or(Ok(()), |hint| writeln!(err, "  hint: {hint}"))?;
                code = 1;
            }
        }
    }
    Ok(code)
}

fn print(arguments: &Arguments, path: &Path) -> Result<Vec<u8>, Fault> {
    let file = Mapped::open(path)?;
    let elf = Elf::parse(&file)?;
    let mut text = Vec::new();
    for &query in &arguments.queries {
        answer(&elf, query)?.into_iter().for_each(|line| text.extend(line.into_iter().chain(*b"\n")));
    }
    Ok(text)
}

fn answer(elf: &Elf, query: Query) -> Result<Vec<Vec<u8>>, Fault> {
    let dynamic = || elf.dynamic()?.ok_or_else(Fault::statically_linked);
    Ok(match query {
        Query::Interpreter => vec![elf.interpreter()?.ok_or_else(Fault::no_interpreter)?.to_vec()],
        Query::OsAbi => {
            let abi = elf.header.os_abi;
            let name = OS_ABIS.iter().find(|(known, ..)| *known == abi).map(|&(_, name, _)| name.to_owned());
            vec![name.unwrap_or(format!("0x{abi:02X}")).into()]
        }
        Query::Soname | Query::Needed if elf.is_debug_only() => Vec::new(),
        Query::Rpath if elf.is_debug_only() => vec![Vec::new()],
        Query::Soname => dynamic()?.text_of(DT_SONAME)?.into_iter().map(Vec::from).collect(),
        Query::Rpath => {
            let dynamic = dynamic()?;
            vec![dynamic.text_of(DT_RUNPATH)?.or(dynamic.text_of(DT_RPATH)?).unwrap_or_default().to_vec()]
        }
        Query::ExecStack => {
            let mark = elf.segment(PT_GNU_STACK).map_or('?', |stack| if stack.flags & PF_X == 0 { '-' } else { 'X' });
            vec![format!("execstack: {mark}").into()]
        }
        Query::Needed => dynamic()?.needed()?.into_iter().map(Vec::from).collect(),
    })
}

fn edit(arguments: &Arguments, file: &Path) -> Result<Vec<String>, Error> {
    let mut groups = arguments.earlier_edits.iter().chain([&arguments.edits]);
    if groups.clone().all(|edits| *edits == Edits::default()) && arguments.output.is_none() {
        return Ok(Vec::new());
    }
    edit_file(file, arguments.output.as_deref().unwrap_or(file), |editor| {
        arguments.page_size.into_iter().for_each(|size| editor.set_page_size(size));
        groups.try_for_each(|edits| apply(arguments, edits, editor))
    })
}

fn apply(arguments: &Arguments, edits: &Edits, editor: &mut Editor) -> Result<(), Fault> {
    edits.os_abi.into_iter().for_each(|abi| editor.set_os_abi(abi));
    edits.interpreter.iter().try_for_each(|path| editor.set_interpreter(path))?;
    edits.executable_stack.into_iter().for_each(|executable| editor.set_executable_stack(executable));
    if edits.dynamic == DynamicEdits::default() {
        return Ok(());
    }
    // Packaging scripts edit every ELF file of a package, those with its debugging information too.
    if editor.original().is_debug_only() {
        return Ok(());
    }
    let (edits, editor) = (&edits.dynamic, editor.dynamic()?);
    let kind = if arguments.force_rpath { SearchPathKind::Rpath } else { SearchPathKind::Runpath };
    edits.soname.iter().for_each(|name| editor.set_soname(name));
    if edits.remove_rpath {
        editor.remove_search_path();
    }
    edits.set_rpath.iter().for_each(|path| editor.set_search_path(path, kind));
    edits.add_rpath.iter().for_each(|path| editor.extend_search_path(path, kind));
    if edits.shrink_rpath {
        let prefixes = arguments.allowed_prefixes.split(|&byte| byte == b':').filter(|prefix| !prefix.is_empty());
        editor.shrink_search_path(&prefixes.collect::<Vec<_>>(), kind);
    }
    edits.remove_needed.iter().for_each(|name| editor.remove_needed(name));
    editor.replace_needed(&edits.replace_needed);
    edits.add_needed.iter().rev().for_each(|name| editor.add_needed(name));
    editor.rename_symbols(&edits.rename_symbols);
    edits.clear_versions.iter().for_each(|name| editor.clear_symbol_version(name));
    if edits.no_default_lib {
        editor.forbid_default_libraries();
    }
    if edits.add_debug_tag {
        editor.add_debug_tag();
    }
    Ok(())
}
