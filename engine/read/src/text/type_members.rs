//! Reads the `!type` and `!kcfi_type` attachments of one global from its text, when they are asked for.

use std::borrow::Cow;

use hotlink_ir::type_ids::{self, TypeMember};

use super::lexer::Kind;
use super::metadata::Metadata;
use super::tokens::Tokens;

/// A node that has the shape of such an attachment: a number, and perhaps a type's identifier.
pub(super) struct TypeNode {
    number: u64,
    id: Option<TypeId>,
}

enum TypeId {
    Text(Box<[u8]>),
    Node(u32),
}

impl TypeNode {
    /// Looks at the metadata that `tokens` start with.
    pub(super) fn of(mut tokens: Tokens<'_>) -> Option<Self> {
        tokens.eat_word("distinct");
        let is_tuple = tokens.eat(b'!') && tokens.eat(b'{');
        (is_tuple && (tokens.eat_word("i64") || tokens.eat_word("i32"))).then_some(())?;
        let number = str::from_utf8(tokens.eat_kind(Kind::Integer)?.text).ok()?.parse::<i128>().ok()? as u64;
        if tokens.at(b'}') {
            return Some(Self { number, id: None });
        }
        tokens.eat_kind(Kind::Mark(b','))?;
        let id = if tokens.eat(b'!') {
            TypeId::Text(tokens.eat_kind(Kind::String)?.bytes().into())
        } else {
            TypeId::Node(node_number(&mut tokens)?)
        };
        tokens.at(b'}').then_some(Self { number, id: Some(id) })
    }

    fn member<'a>(&'a self, kind: &[u8], metadata: &'a Metadata) -> Option<TypeMember<'a>> {
        let (offset, id) = match (kind, &self.id) {
            (b"type", Some(TypeId::Text(text))) => (self.number, Cow::Borrowed(&**text)),
            (b"type", Some(TypeId::Node(node))) => (self.number, Cow::Borrowed(&**metadata.strings.get(node)?)),
            (b"kcfi_type", None) => (0, type_ids::kcfi(self.number as u32).into()),
            _ => return None,
        };
        Some(TypeMember { offset, id })
    }
}

fn node_number(tokens: &mut Tokens<'_>) -> Option<u32> {
    tokens.eat_kind(Kind::Metadata)?.number()?.try_into().ok()
}

/// `tokens` are all of one global, and have been read before. A function's body is skipped as one group.
pub(super) fn read<'a>(mut tokens: Tokens<'_>, metadata: &'a Metadata) -> Vec<TypeMember<'a>> {
    let mut members = Vec::new();
    while tokens.token.kind != Kind::End {
        if tokens.skip_group().unwrap_or(false) {
            continue;
        }
        let token = tokens.advance();
        let (Kind::Metadata, kind @ (b"type" | b"kcfi_type")) = (token.kind, token.text) else { continue };
        members.extend(match TypeNode::of(tokens) {
            Some(literal) => literal.member(kind, metadata).map(|it| TypeMember { id: it.id.to_vec().into(), ..it }),
            None => node_number(&mut tokens).and_then(|node| metadata.type_nodes.get(&node)?.member(kind, metadata)),
        });
    }
    members
}
