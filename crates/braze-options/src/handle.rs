//! How braze's own code names a flag: by a constant that knows its type and the stage that may read it.

use std::marker::PhantomData;

use crate::{Definition, Flag};

/// One of the constants in [`crate::flag`]. Its flag has values of type `T` and belongs to the stage `S`.
pub struct Handle<T, S> {
    name: &'static str,
    types: PhantomData<fn() -> (T, S)>,
}

impl<T, S> Handle<T, S> {
    pub(crate) const fn of(flag: &Definition) -> Self {
        Self { name: flag.name, types: PhantomData }
    }

    pub const fn name(self) -> &'static str {
        self.name
    }

    pub fn definition(self) -> &'static Flag {
        Flag::find(self.name).expect("one macro makes a handle and its entry in the table")
    }
}

impl<T, S> Clone for Handle<T, S> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, S> Copy for Handle<T, S> {}

/// The variants of [`crate::Stage`] as types, so that the compiler holds each stage to its own flags.
pub mod stage {
    #[derive(Clone, Debug)]
    pub struct Loading;
    #[derive(Clone, Debug)]
    pub struct Configuration;
    #[derive(Clone, Debug)]
    pub struct Execution;
    #[derive(Clone, Debug)]
    pub struct Anywhere;

    /// The stage `Self` may read the flags of the stage `S`.
    #[diagnostic::on_unimplemented(
        message = "the stage `{Self}` cannot read a flag of the stage `{S}`",
        note = "a stored plan would outlive a change of that flag; see `Stage` in braze-options"
    )]
    pub trait Reads<S> {}

    impl Reads<Configuration> for Configuration {}

    impl Reads<Loading> for Loading {}
    impl Reads<Configuration> for Loading {}
    impl Reads<Anywhere> for Loading {}

    impl<S> Reads<S> for Execution {}
}
