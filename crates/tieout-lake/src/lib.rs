//! Folders, lake tables and object stores as tieout datasets.
