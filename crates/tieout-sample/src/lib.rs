//! Small sets of real rows that cover large ones.
