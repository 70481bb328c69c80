//! How plugins get credentials: a job's token, a workspace's environment and the host's own.
