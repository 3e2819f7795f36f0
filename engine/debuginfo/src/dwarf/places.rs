//! Says where a variable is: as one expression, or as a list of them over ranges of the code.

use std::collections::BTreeSet;

use gimli::Register;
use gimli::constants::*;
use gimli::write::{AttributeValue, Expression, Location, LocationList};
use smallvec::SmallVec;

use super::entries::{Entries, Entry};
use super::functions::Function;
use crate::{Home, Operation, Piece, Place};

/// How many homes of one variable are looked at for one place in the code. Older pieces count as optimised out.
const MAX_PIECES: usize = 64;

impl Entries<'_> {
    /// `homes` are those of one variable, in the order that they start.
    pub(super) fn set_homes(&mut self, entry: Entry, function: Function<'_>, homes: &[&Home]) {
        if homes.iter().all(|home| home.code.is_none()) {
            if let Some(expression) = compose(homes.iter().rev().copied()) {
                self.set(entry, DW_AT_location, AttributeValue::Exprloc(expression));
            }
            return;
        }
        let mut list = vec![Location::BaseAddress { address: function.address.plus(0) }];
        let (changes, mut live) = (changes(homes, function.code_len), BTreeSet::new());
        for (&(begin, home), &(end, _)) in changes.iter().zip(changes.iter().skip(1)) {
            if !live.remove(&home) {
                live.insert(home);
            }
            let newest_first = live.iter().rev().map(|&home| homes[home]);
            let Some(data) = (begin < end).then(|| compose(newest_first)).flatten() else { continue };
            match list.last_mut() {
                Some(Location::OffsetPair { end: last, data: same, .. }) if *last == begin && *same == data => {
                    *last = end
                }
                _ => list.push(Location::OffsetPair { begin, end, data }),
            }
        }
        if list.len() > 1 {
            let list = self.dwarf.units.get_mut(entry.unit).locations.add(LocationList(list));
            self.set(entry, DW_AT_location, AttributeValue::LocationListRef(list));
        }
    }
}

/// Each offset at which a home starts or ends, in order.
fn changes(homes: &[&Home], code_len: u32) -> Vec<(u64, usize)> {
    let mut changes = Vec::new();
    for (index, home) in homes.iter().enumerate() {
        let code = home.code.as_ref().map_or(0..code_len, |code| code.start..code.end.min(code_len));
        if !code.is_empty() {
            changes.extend([(code.start.into(), index), (code.end.into(), index)]);
        }
    }
    changes.sort_unstable();
    changes
}

/// Puts together the homes that no newer one overlaps.
fn compose<'a>(newest_first: impl Iterator<Item = &'a Home>) -> Option<Expression> {
    let bits = |piece: Piece| u64::from(piece.offset_bits)..u64::from(piece.offset_bits) + u64::from(piece.size_bits);
    let (mut expression, mut pieces) = (Expression::new(), SmallVec::<[(std::ops::Range<u64>, &Place); 4]>::new());
    for home in newest_first.take(MAX_PIECES) {
        match home.piece.map(bits) {
            None if pieces.is_empty() => {
                write_place(&mut expression, &home.place);
                return Some(expression);
            }
            None => break,
            Some(older) => {
                let is_hidden = pieces.iter().any(|(newer, _)| newer.start < older.end && older.start < newer.end);
                if !older.is_empty() && !is_hidden {
                    pieces.push((older, &home.place));
                }
            }
        }
    }
    pieces.sort_unstable_by_key(|(bits, _)| bits.start);
    let mut end = 0;
    for (bits, place) in &pieces {
        end_piece(&mut expression, bits.start - end);
        match place {
            // lldb cannot take a piece of an implicit value.
            Place::Constant(constant) if bits.end - bits.start <= 64 => {
                expression.op_constu(*constant as u64);
                expression.op(DW_OP_stack_value);
            }
            _ => write_place(&mut expression, place),
        }
        end_piece(&mut expression, bits.end - bits.start);
        end = bits.end;
    }
    (!pieces.is_empty()).then_some(expression)
}

fn end_piece(expression: &mut Expression, bits: u64) {
    match bits {
        0 => {}
        _ if bits.is_multiple_of(8) => expression.op_piece(bits / 8),
        _ => expression.op_bit_piece(bits, 0),
    }
}

fn write_place(expression: &mut Expression, place: &Place) {
    match place {
        Place::Frame(offset) => expression.op_fbreg(*offset),
        Place::Behind { pointer, offset } => {
            expression.op_fbreg(*pointer);
            expression.op_deref();
            if *offset != 0 {
                expression.op_consts(*offset);
                expression.op(DW_OP_plus);
            }
        }
        Place::Register(register) => expression.op_reg(Register(*register)),
        Place::Constant(bits) => expression.op_implicit_value(bits.to_le_bytes().into()),
        Place::At(operations) | Place::Computed(operations) => {
            operations.iter().for_each(|&operation| write_operation(expression, operation));
            if matches!(place, Place::Computed(_)) {
                expression.op(DW_OP_stack_value);
            }
        }
    }
}

fn write_operation(expression: &mut Expression, operation: Operation) {
    match operation {
        Operation::Frame(offset) => expression.op_fbreg(offset),
        Operation::Register(register) => expression.op_breg(Register(register), 0),
        Operation::Constant(number) => expression.op_constu(number),
        Operation::Load(8..) => expression.op_deref(),
        Operation::Load(bytes) => expression.op_deref_size(bytes),
        Operation::Add => expression.op(DW_OP_plus),
        Operation::Subtract => expression.op(DW_OP_minus),
        Operation::Multiply => expression.op(DW_OP_mul),
        Operation::Divide => expression.op(DW_OP_div),
        Operation::And => expression.op(DW_OP_and),
        Operation::Or => expression.op(DW_OP_or),
        Operation::Xor => expression.op(DW_OP_xor),
        Operation::ShiftLeft => expression.op(DW_OP_shl),
        Operation::ShiftRight => expression.op(DW_OP_shr),
        Operation::ShiftRightSigned => expression.op(DW_OP_shra),
    }
}
