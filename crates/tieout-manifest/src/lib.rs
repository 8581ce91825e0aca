//! Proof that files arrived whole.
