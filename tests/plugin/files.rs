//! The files that plugins read and write, from the plan to the apply and back to the user's folder.
