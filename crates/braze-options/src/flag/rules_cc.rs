//! Flags of the build configuration that the Starlark of rules_cc carries out, in the Bazel 9 dialect.

use crate::Commands;
use crate::table::define::*;
use crate::types::*;

implemented! {
    for Commands::BUILDING, Configuration {
        /// Packs the debug information of each C++ test, with --fission
        BUILD_TEST_DWP: bool = off("build_test_dwp");
        /// The context-sensitive profile, by its absolute path
        CS_FDO_ABSOLUTE_PATH: Option<String> = text("cs_fdo_absolute_path");
        /// Makes programs write a context-sensitive profile to this folder
        CS_FDO_INSTRUMENT: Option<String> = text("cs_fdo_instrument");
        /// The fdo_profile with the context-sensitive profile
        CS_FDO_PROFILE: Option<String> = label("cs_fdo_profile");
        /// Allows module_interfaces, for the modules of C++20
        EXPERIMENTAL_CPP_MODULES: bool = off("experimental_cpp_modules");
        /// Makes the coverage reports of Clang's own format LCOV
        EXPERIMENTAL_GENERATE_LLVM_LCOV: bool = off("experimental_generate_llvm_lcov");
        /// Writes the enabled features of each C++ target to a file
        EXPERIMENTAL_SAVE_FEATURE_STATE: bool = off("experimental_save_feature_state");
        /// Makes programs write a profile to this folder
        FDO_INSTRUMENT: Option<String> = text("fdo_instrument");
        /// Optimises with a profile: a label, or an absolute path
        FDO_OPTIMIZE: Option<String> = text("fdo_optimize");
        /// The fdo_prefetch_hints to optimise with
        FDO_PREFETCH_HINTS: Option<String> = label("fdo_prefetch_hints");
        /// The fdo_profile to optimise with
        FDO_PROFILE: Option<String> = label("fdo_profile");
        /// The package of the C library, which becomes the sysroot
        GRTE_TOP: Option<String> = text("grte_top");
        /// Like --grte_top, for tools
        HOST_GRTE_TOP: Option<String> = text("host_grte_top");
        /// Leaves the C++ features host and nonhost off
        INCOMPATIBLE_DONT_ENABLE_HOST_NONHOST_CROSSTOOL_FEATURES: bool =
            on("incompatible_dont_enable_host_nonhost_crosstool_features");
        /// Links against interface libraries, where the toolchain makes them
        INTERFACE_SHARED_OBJECTS: bool = on("interface_shared_objects");
        /// Adds an option to the back ends of ThinLTO
        LTOBACKENDOPT: Vec<String> = list("ltobackendopt");
        /// Adds an option to the indexing of ThinLTO
        LTOINDEXOPT: Vec<String> = list("ltoindexopt");
        /// The memprof_profile to optimise with
        MEMPROF_PROFILE: Option<String> = label("memprof_profile");
        /// Like --per_file_copt, for the back ends of ThinLTO
        PER_FILE_LTOBACKENDOPT: Vec<PerFileOptions> = list("per_file_ltobackendopt");
        /// The propeller_optimize to lay code out by
        PROPELLER_OPTIMIZE: Option<String> = label("propeller_optimize");
        /// Propeller's profile for compiles, by its absolute path
        PROPELLER_OPTIMIZE_ABSOLUTE_CC_PROFILE: Option<String> = text("propeller_optimize_absolute_cc_profile");
        /// Propeller's profile for links, by its absolute path
        PROPELLER_OPTIMIZE_ABSOLUTE_LD_PROFILE: Option<String> = text("propeller_optimize_absolute_ld_profile");
        /// Hands the profile of protocol buffers to their compiler
        PROTO_PROFILE: bool = on("proto_profile");
        /// The profile of protocol buffers
        PROTO_PROFILE_PATH: Option<String> = label("proto_profile_path");
        /// Keeps the preprocessed source and the assembly of each compile
        SAVE_TEMPS: bool = off("save_temps");
        /// The fdo_profile of another program to optimise with
        XBINARY_FDO: Option<String> = label("xbinary_fdo");
    }
}
