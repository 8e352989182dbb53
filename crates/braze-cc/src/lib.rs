//! C++ toolchain features, compiles and links.
