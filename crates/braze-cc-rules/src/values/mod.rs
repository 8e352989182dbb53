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
