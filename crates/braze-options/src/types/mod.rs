//! The types that flags have, and how each is read from text.

mod choices;
mod pairs;
mod patterns;
mod quantities;

use braze_core::{Result, error};

pub use self::choices::*;
pub use self::pairs::*;
pub use self::patterns::*;
pub use self::quantities::*;
use crate::{FlagValue, Kind};

/// The type of a [`crate::Handle`]. A value is converted once, when it is set, so reading it cannot fail.
pub trait FlagType: Sized + Send + Sync + 'static {
    /// The syntax on the command line, unless the table gives another.
    const KIND: Kind = Kind::Text;

    fn from_text(text: &str) -> Result<Self>;

    fn from_value(value: &FlagValue) -> Result<Self> {
        Self::from_text(&value.to_string())
    }
}

impl FlagType for bool {
    const KIND: Kind = Kind::Switch(&[]);

    fn from_text(text: &str) -> Result<Self> {
        Ok(text == "true")
    }
}

impl FlagType for i32 {
    const KIND: Kind = Kind::Int;

    fn from_text(text: &str) -> Result<Self> {
        text.parse().map_err(|_| error!("'{text}' is not an int"))
    }
}

impl FlagType for String {
    fn from_text(text: &str) -> Result<Self> {
        Ok(text.to_owned())
    }
}

/// `None` when the flag is unset or empty.
impl<T: FlagType> FlagType for Option<T> {
    const KIND: Kind = T::KIND;

    fn from_text(text: &str) -> Result<Self> {
        if text.is_empty() { Ok(None) } else { T::from_text(text).map(Some) }
    }
}

/// For a flag that is repeated or split at commas.
impl<T: FlagType> FlagType for Vec<T> {
    const KIND: Kind = T::KIND;

    fn from_text(text: &str) -> Result<Self> {
        Ok(vec![T::from_text(text)?])
    }

    fn from_value(value: &FlagValue) -> Result<Self> {
        value.items().iter().map(|item| T::from_text(item)).collect()
    }
}

/// Splits at commas, except those after a backslash. Empty pieces are dropped.
fn split_at_commas(text: &str) -> Vec<String> {
    let protected = text.replace("\\,", "\0");
    protected.split(',').filter(|piece| !piece.trim().is_empty()).map(|piece| piece.replace('\0', ",")).collect()
}
