//! Covering arrays and synthetic rows.
