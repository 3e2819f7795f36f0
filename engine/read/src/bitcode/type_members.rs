//! Reads the `!type` and `!kcfi_type` attachments of one global.
//!
//! Those of a function with a body are at the end of its block. All others are in the module's metadata.

use hotlink_ir::type_ids::{self, TypeMember};
use hotlink_ir::{Body, GlobalId, GlobalKind, Result};

use super::codes::{attachment as kind, block, metadata as code};
use super::metadata::{Attachment, Item, Metadata, Numbering};
use super::record::Record;
use super::values::Values;
use super::{Scope, damaged, function};
use crate::Bytes;

pub(super) fn read<'a>(scope: Scope<'_>, data: &'a Bytes, id: GlobalId) -> Result<Vec<TypeMember<'a>>> {
    let global = &scope.module.globals[id];
    if global.kind == GlobalKind::Function && global.defined {
        let (own, attachments) = of_function(scope, id)?;
        return members(scope, &Numbering::new(scope, data, &own, id)?, &attachments);
    }
    let none = Metadata::default();
    let attachments: Vec<_> = scope.unit.metadata(data)?.attachments(id).collect();
    members(scope, &Numbering::new(scope, data, &none, id)?, &attachments)
}

/// A function's own metadata and its attachments. Its instructions are passed over.
fn of_function(scope: Scope<'_>, id: GlobalId) -> Result<(Metadata, Vec<Attachment>)> {
    let enter = |extent| scope.unit.info.enter(scope.data, extent);
    let (mut body, mut record) = (enter(function::extent(scope, id)?), Record::default());
    let (mut own, mut attachments) = (Vec::new(), Vec::new());
    while let Some(inner) = body.next_block(&mut record)? {
        if inner.id == block::METADATA {
            own.push(inner);
        } else if inner.id == block::METADATA_ATTACHMENTS {
            let mut reader = enter(inner);
            while let Some(code) = reader.next_record(&mut record)? {
                // An instruction's record starts with its number, and so has an odd length.
                if code == code::ATTACHMENT && record.fields().0.len().is_multiple_of(2) {
                    attachments.extend(Attachment::all(record.fields().0));
                }
            }
        }
    }
    Ok((Metadata::of_function(scope, &own)?, attachments))
}

fn members<'a>(scope: Scope<'_>, items: &Numbering<'a, '_>, attachments: &[Attachment]) -> Result<Vec<TypeMember<'a>>> {
    let mut body = Body::default();
    let mut values = Values::new(scope, &mut body, 0);
    let malformed = || damaged("the type of a global is malformed");
    let mut number = |item| {
        let Some(Item::Constant(id)) = items.get(item) else { return Err(malformed()) };
        let constant = values.get(id)?;
        values.builder.body.bits(constant).ok_or_else(malformed)
    };
    let mut members = Vec::with_capacity(attachments.len());
    let is_type =
        |it: &&Attachment| matches!(it.kind, kind::TYPE | kind::KCFI_TYPE) && scope.unit.producer.fixes(it.kind);
    for attachment in attachments.iter().filter(is_type) {
        members.push(match (attachment.kind, items.get(attachment.node)) {
            (kind::TYPE, Some(Item::Pair(offset, id))) => TypeMember { offset: number(offset)?, id: items.text(id) },
            (kind::KCFI_TYPE, Some(Item::Wrapper(hash))) => {
                TypeMember { offset: 0, id: type_ids::kcfi(number(hash)? as u32).into() }
            }
            _ => return Err(malformed()),
        });
    }
    // No test can name a type whose identifier has no text.
    members.retain(|member| !member.id.is_empty());
    Ok(members)
}
