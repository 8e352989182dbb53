//! Storage that one thread mutates, and that any number of threads read without locking once it is frozen.

use std::ops::Deref;
use std::sync::OnceLock;

use braze_core::{Result, bail};
use parking_lot::{MappedRwLockReadGuard, RwLock, RwLockReadGuard, RwLockWriteGuard};

#[derive(Default)]
pub(crate) struct FreezeCell<T: Default + Clone> {
    frozen: OnceLock<T>,
    live: RwLock<T>,
}

impl<T: Default + Clone> Drop for FreezeCell<T> {
    fn drop(&mut self) {
        drop_nested(self.get_mut());
    }
}

/// A view of a container's contents. While it exists, Starlark code cannot change the container.
pub enum Ref<'a, T: ?Sized> {
    Shared(&'a T),
    Locked(MappedRwLockReadGuard<'a, T>),
}

impl<'a, T: ?Sized> Ref<'a, T> {
    pub(crate) fn map<U: ?Sized>(self, part: impl FnOnce(&T) -> &U) -> Ref<'a, U> {
        match self {
            Ref::Shared(contents) => Ref::Shared(part(contents)),
            Ref::Locked(guard) => Ref::Locked(MappedRwLockReadGuard::map(guard, part)),
        }
    }
}

impl<T: ?Sized> Deref for Ref<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        match self {
            Ref::Shared(contents) => contents,
            Ref::Locked(guard) => guard,
        }
    }
}

impl<T: Default + Clone> FreezeCell<T> {
    pub fn new(contents: T) -> Self {
        FreezeCell { frozen: OnceLock::new(), live: RwLock::new(contents) }
    }

    pub fn new_frozen(contents: T) -> Self {
        FreezeCell { frozen: OnceLock::from(contents), live: RwLock::default() }
    }

    pub fn is_frozen(&self) -> bool {
        self.frozen.get().is_some()
    }

    #[inline]
    pub fn read(&self) -> Ref<'_, T> {
        if let Some(contents) = self.frozen.get() {
            return Ref::Shared(contents);
        }
        let guard = self.live.read_recursive();
        // Another thread may have frozen the cell while we waited for the lock.
        match self.frozen.get() {
            Some(contents) => Ref::Shared(contents),
            None => Ref::Locked(RwLockReadGuard::map(guard, |contents| contents)),
        }
    }

    /// A live cell belongs to one thread, so the only reader that can be in the way is a loop of that thread.
    pub fn write(&self, type_name: &str) -> Result<RwLockWriteGuard<'_, T>> {
        if self.is_frozen() {
            bail!("trying to mutate a frozen {type_name} value");
        }
        match self.live.try_write() {
            Some(guard) => Ok(guard),
            None => bail!("{type_name} value is temporarily immutable due to active for-loop iteration"),
        }
    }

    /// Returns the contents if this call is the one that froze them.
    pub fn freeze(&self) -> Option<&T> {
        if self.is_frozen() {
            return None;
        }
        let newly_frozen = match self.live.try_write() {
            Some(mut guard) => self.frozen.set(std::mem::take(&mut *guard)).is_ok(),
            None => self.frozen.set(self.live.read_recursive().clone()).is_ok(),
        };
        self.frozen.get().filter(|_| newly_frozen)
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.frozen.get_mut().unwrap_or(self.live.get_mut())
    }
}

/// Runs one step of a recursion over nested values, on a fresh piece of stack if the present one is nearly used up.
pub(crate) fn with_stack<R>(step: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(64 << 10, 2 << 20, step)
}

/// Drops the contents of a container, however deeply it is nested in others.
pub(crate) fn drop_nested<T: Default>(contents: &mut T) {
    with_stack(|| drop(std::mem::take(contents)));
}
