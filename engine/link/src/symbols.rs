//! What each name means, from the adding of a unit to its freeing. The rules are those of a native link.
//!
//! | Module | What it does |
//! |---|---|
//! | [`definitions`] | Adds units, and decides which definition prevails |
//! | [`resolve`] | Binds a reference to a symbol |
//! | [`archives`] | Loads the members that are needed |
//! | [`fallbacks`] | Asks shared libraries, the process and generators |
//! | [`wrapping`] | Sends references to other names |
//! | [`sections`] | Lays out named sections, and defines their bounds |
//! | [`constructors`] | Runs constructors, and registers destructors |
//! | [`lookup`] | Answers the host |
//! | [`removal`] | Removes units, and frees what is retired |

pub(crate) mod archives;
pub(crate) mod constructors;
pub(crate) mod definitions;
pub(crate) mod fallbacks;
pub(crate) mod lookup;
pub(crate) mod removal;
pub(crate) mod resolve;
pub(crate) mod sections;
pub(crate) mod wrapping;
