//! A call in flight is never thrown away, whatever happens to its worker.
