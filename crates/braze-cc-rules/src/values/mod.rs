//! Thin Starlark wrappers around the data of `braze-cc`.

mod compilation;
mod linking;
mod of_rules_cc;
mod toolchain;
mod variables;

pub use self::compilation::{
    CC_INFO, CcInfoValue, CompilationContextValue, CompilationOutputsValue, DebugContextValue,
};
pub use self::linking::{LibraryValue, LinkerInputValue, LinkingContextValue, LinkstampValue};
pub use self::of_rules_cc::cc_info_of;
pub use self::toolchain::{CC_TOOLCHAIN_INFO, FeaturesValue, ToolchainValue};
pub use self::variables::VariablesValue;

/// Implements `get_attr` and `attr_names` from one list of fields.
macro_rules! fields {
    ($this:ident; $($field:ident => $value:expr),* $(,)?) => {
        fn get_attr(&self, name: braze_core::Name) -> braze_core::Result<Option<braze_starlark::Value>> {
            let $this = self;
            Ok(match name.as_str() {
                $(stringify!($field) => Some(braze_starlark::Value::from($value).frozen()),)*
                _ => None,
            })
        }

        fn attr_names(&self) -> Vec<braze_core::Name> {
            vec![$(braze_core::name(stringify!($field))),*]
        }
    };
}
pub(super) use fields;

/// Makes two wrappers of the same shared value equal.
macro_rules! equal_by_address {
    () => {
        fn equals(&self, other: &dyn braze_starlark::Object) -> bool {
            other.downcast::<Self>().is_some_and(|other| self.0 == other.0)
        }

        fn hash_code(&self) -> Option<u64> {
            Some(self.0.address() as u64)
        }
    };
}
use equal_by_address;
