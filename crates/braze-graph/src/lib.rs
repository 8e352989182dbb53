//! Actions as plain data, and their snapshot on disk.
