//! The part of Hotlink that lives in the running process.
