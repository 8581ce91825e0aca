//! Running users' programs under limits.
