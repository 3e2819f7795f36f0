//! Tests of the Rust API, as a host uses it.

#![allow(clippy::undocumented_unsafe_blocks, reason = "each test runs only the JIT code that it spells out")]

mod across_modules;
mod allocators;
mod archives;
mod cache;
mod calls;
mod cfi;
mod clif;
mod constructors;
mod damage;
mod data;
mod debug_types;
mod debugger;
mod descriptions;
mod failure;
mod guesses;
mod harness;
mod host;
mod inspection;
mod lazy;
mod libraries;
mod limits;
mod linkage;
mod native;
mod objects;
mod reload;
mod removal;
mod session;
mod shutdown;
mod threads;
mod tiers;
mod twins;
