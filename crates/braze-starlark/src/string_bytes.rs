//! The bytes of a string value, in constant time.
//!
//! Finding them takes a pass over the string (see [`crate::text`]), so a loop over its offsets would be quadratic.
//! Each thread therefore remembers them for the long strings that it has asked about.

use std::borrow::Cow;
use std::cell::RefCell;
use std::ops::Deref;
use std::rc::Rc;

use arcstr::ArcStr;
use rustc_hash::FxHashMap;

use crate::text;

/// A pass over a shorter string is quicker than a look-up.
const LONG: usize = 512;
/// How many bytes of strings are remembered before those are first forgotten that nothing else holds.
const LEAST_ROOM: usize = 1 << 20;

pub enum Bytes<'a> {
    /// Nearly always: the string has no stray bytes.
    Own(&'a [u8]),
    Decoded(Rc<[u8]>),
}

impl Deref for Bytes<'_> {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Own(bytes) => bytes,
            Self::Decoded(bytes) => bytes,
        }
    }
}

pub fn bytes_of(string: &ArcStr) -> Bytes<'_> {
    thread_local!(static MEMO: RefCell<Memo> = RefCell::default());
    let decoded = if string.len() < LONG { decode(string) } else { MEMO.with_borrow_mut(|memo| memo.get(string)) };
    decoded.map_or(Bytes::Own(string.as_bytes()), Bytes::Decoded)
}

fn decode(string: &str) -> Option<Rc<[u8]>> {
    match text::to_bytes(string) {
        Cow::Borrowed(_) => None,
        Cow::Owned(bytes) => Some(bytes.into()),
    }
}

struct Known {
    /// Holding it keeps another string from getting its address.
    string: ArcStr,
    decoded: Option<Rc<[u8]>>,
}

#[derive(Default)]
struct Memo {
    /// By address.
    known: FxHashMap<*const u8, Known>,
    /// How many more bytes of strings may come before the next forgetting.
    room: usize,
}

impl Memo {
    fn get(&mut self, string: &ArcStr) -> Option<Rc<[u8]>> {
        if let Some(known) = self.known.get(&string.as_ptr()) {
            return known.decoded.clone();
        }
        if self.room < string.len() {
            self.known.retain(|_, known| ArcStr::strong_count(&known.string) != Some(1));
            self.room = LEAST_ROOM.max(self.known.values().map(|known| known.string.len()).sum());
        }
        self.room = self.room.saturating_sub(string.len());
        let decoded = decode(string);
        self.known.insert(string.as_ptr(), Known { string: string.clone(), decoded: decoded.clone() });
        decoded
    }
}
