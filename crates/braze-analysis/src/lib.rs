//! Configurations, toolchains, aspects and rules.
