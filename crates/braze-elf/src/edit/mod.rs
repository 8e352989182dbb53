//! Edits the linking information of programs and shared libraries.
//!
//! No code or data moves in memory. A table that still fits is changed where it lies; one that does not goes into a
//! single appended segment, which later edits rebuild.

mod dynamic;
mod layout;
mod output;
mod pieces;
mod rename;
mod shrink;
mod strings;

use std::path::Path;

pub use self::dynamic::{DynamicEditor, SearchPathKind};
use self::layout::Layout;
use self::output::Patch;
use self::pieces::{Pieces, Role};
pub use self::shrink::Fill;
use self::shrink::Shrinking;
use crate::error::InFile;
use crate::read::consts::*;
use crate::read::{Elf, Header, Mapped, Section, Segment};
use crate::{Error, Fault};

/// Applies `edits` to `input` and writes the result to `output`, which may be the same file. Returns warnings.
///
/// The output appears whole or not at all, with the input's permissions.
pub fn edit_file(
    input: &Path,
    output: &Path,
    edits: impl FnOnce(&mut Editor) -> Result<(), Fault>,
) -> Result<Vec<String>, Error> {
    let (bytes, file) = Mapped::with_file(input).in_file(input)?;
    let elf = Elf::parse(&bytes).in_file(input)?;
    let mut editor = Editor::new(&elf).in_file(input)?;
    edits(&mut editor).in_file(input)?;
    let (plan, warnings) = editor.finish().in_file(input)?;
    if input != output || !plan.reproduces(&bytes) {
        plan.write(&file, output).in_file(output)?;
    }
    Ok(warnings)
}

/// The edits to one file. They take effect in the order in which they are made.
pub struct Editor<'a> {
    elf: &'a Elf<'a>,
    header: Header,
    segments: Vec<Segment>,
    sections: Vec<Section>,
    shrinking: Shrinking,
    interpreter: Option<Vec<u8>>,
    dynamic: Option<DynamicEditor<'a>>,
    page_size: u64,
}

impl<'a> Editor<'a> {
    fn new(elf: &'a Elf<'a>) -> Result<Editor<'a>, Fault> {
        if !matches!(elf.header.kind, ET_EXEC | ET_DYN) {
            return Err(Fault::Refused("neither a program nor a shared library".to_owned()));
        }
        // The largest page that each architecture's kernels commonly use.
        let has_large_pages = matches!(elf.header.machine, EM_AARCH64 | EM_PPC | EM_PPC64 | EM_MIPS | EM_LOONGARCH);
        let page_size = if has_large_pages { 0x10000 } else { 0x1000 };
        Ok(Editor {
            elf,
            header: elf.header,
            segments: elf.segments.clone(),
            sections: elf.sections()?,
            shrinking: Shrinking::default(),
            interpreter: None,
            dynamic: elf.dynamic()?.map(|dynamic| DynamicEditor::new(elf, dynamic)).transpose()?,
            page_size: segment_alignment(elf).max(page_size),
        })
    }

    /// The file as it was before any edit.
    pub fn original(&self) -> &'a Elf<'a> {
        self.elf
    }

    /// The editor for names, search paths and symbols.
    pub fn dynamic(&mut self) -> Result<&mut DynamicEditor<'a>, Fault> {
        self.dynamic.as_mut().ok_or_else(Fault::statically_linked)
    }

    /// Sets the alignment of the appended segment, a power of two.
    pub fn set_page_size(&mut self, size: u32) {
        self.page_size = size.into();
    }

    pub fn set_os_abi(&mut self, abi: u8) {
        self.header.os_abi = abi;
    }

    pub fn set_interpreter(&mut self, path: &[u8]) -> Result<(), Fault> {
        let old = self.elf.interpreter()?.ok_or_else(Fault::no_interpreter)?;
        self.interpreter = (old != path).then(|| [path, b"\0"].concat());
        Ok(())
    }

    pub fn set_executable_stack(&mut self, executable: bool) {
        let flag = if executable { PF_X } else { 0 };
        match self.segments.iter_mut().find(|segment| segment.kind == PT_GNU_STACK) {
            Some(stack) => stack.flags = stack.flags & !PF_X | flag,
            None => {
                let flags = PF_R | PF_W | flag;
                self.segments.push(Segment { kind: PT_GNU_STACK, flags, align: 16, ..Segment::default() });
            }
        }
    }

    fn finish(mut self) -> Result<(output::Plan, Vec<String>), Fault> {
        let mut sections = self.sections;
        let mut pieces = Pieces::find(self.elf, &sections)?;
        let mut patches: Vec<Patch> = Vec::new();
        if let Some(interpreter) = self.interpreter {
            pieces.replace(Role::Interpreter, 0, interpreter);
        }
        if let Some(dynamic) = &mut self.dynamic {
            dynamic.settle_tables(&mut pieces, &mut patches, &mut sections)?;
            if dynamic.changes_search() {
                drop_resolution_cache(self.elf, &mut self.segments);
            }
        }
        self.shrinking.choose_cuts(self.elf, &mut self.segments, segment_alignment(self.elf).max(self.page_size))?;
        let mut layout = Layout::new(self.elf, pieces, self.segments, sections, self.shrinking)?;
        layout.place(self.page_size)?;
        let mut warnings = Vec::new();
        if let Some(dynamic) = self.dynamic {
            warnings = dynamic.write_table(&mut layout.pieces, &mut patches);
        }
        warnings.extend(layout.payload_warning());
        Ok((layout.into_plan(self.header, patches), warnings))
    }
}

/// The largest alignment that a loaded segment asks for, of those that a page could have.
fn segment_alignment(elf: &Elf) -> u64 {
    const LARGEST_PAGE: u64 = 1 << 30;
    let alignments = elf.loads().map(|load| load.align);
    alignments.filter(|align| align.is_power_of_two() && *align <= LARGEST_PAGE).max().unwrap_or(1)
}

/// NixOS keeps the results of the library search in a note, which its loader would trust after they went stale.
fn drop_resolution_cache(elf: &Elf, segments: &mut [Segment]) {
    for segment in segments.iter_mut().filter(|segment| segment.kind == PT_NOTE) {
        if pieces::note_owners(elf, segment).is_some_and(|owners| owners == [b"NixOS"]) {
            *segment = Segment::default();
        }
    }
}
