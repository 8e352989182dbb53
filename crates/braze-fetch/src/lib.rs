//! Downloads, archives, patches and the repository cache.
