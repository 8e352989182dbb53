"""Built-in names, for files that export them under the same name and so cannot see them."""

builtin = struct(
    CcInfo = CcInfo,
    CcSharedLibraryHintInfo = CcSharedLibraryHintInfo,
    CcSharedLibraryInfo = CcSharedLibraryInfo,
    CcToolchainConfigInfo = CcToolchainConfigInfo,
    DebugPackageInfo = DebugPackageInfo,
    cc_common = cc_common,
)
