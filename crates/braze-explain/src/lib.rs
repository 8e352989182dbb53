//! Finds the causes of failure in a build log.
