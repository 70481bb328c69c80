//! A job's provider log.
