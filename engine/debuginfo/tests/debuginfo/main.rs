//! Tests of the type store, of blobs and of the DWARF writer.

mod blobs;
mod dwarf;
mod functions;
mod layout;
mod shapes;
mod store;
mod tools;
