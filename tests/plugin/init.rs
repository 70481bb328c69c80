//! `trueup init`, which gets a folder's providers onto the server.
