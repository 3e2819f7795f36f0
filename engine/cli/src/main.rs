//! The `hotlink` command.

fn main() {}
