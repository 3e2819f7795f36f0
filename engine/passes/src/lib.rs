//! Hotlink's IR-to-IR passes.
