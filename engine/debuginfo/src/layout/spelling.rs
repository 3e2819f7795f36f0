//! Types as a message names them.

use crate::{Kind, MemberKind, TypeRef, TypeView, Value};

/// A message needs no more layers or scopes than this.
const MAX_DEPTH: usize = 32;

impl TypeView<'_> {
    /// The name of a type, after those of the namespaces, types and functions that it is in.
    pub fn qualified_name(&self, ty: TypeRef) -> String {
        let scopes = std::iter::successors(self.outline(ty).ok(), |inner| self.outline(inner.scope?).ok());
        let mut names: Vec<&str> = scopes.take(MAX_DEPTH).map(|scope| scope.name).collect();
        names.reverse();
        names.retain(|name| !name.is_empty());
        names.join("::")
    }

    /// A type much as C writes it, but always from left to right.
    pub(super) fn spell(&self, mut ty: Option<TypeRef>) -> String {
        let mut suffixes = String::new();
        for _ in 0..MAX_DEPTH {
            let Some((id, it)) = ty.and_then(|id| Some((id, self.get(id).ok()?))) else { break };
            let suffix = match it.kind {
                _ if !it.name.is_empty() => return self.qualified_name(id) + &suffixes,
                Kind::Struct | Kind::Class => return format!("struct {{…}}{suffixes}"),
                Kind::Union => return format!("union {{…}}{suffixes}"),
                Kind::Enum => return format!("enum {{…}}{suffixes}"),
                Kind::Pointer | Kind::MemberPointer => "*".to_owned(),
                Kind::Reference | Kind::RvalueReference => "&".to_owned(),
                Kind::Function => {
                    let parameters = it.members.iter().map(|parameter| self.spell_briefly(parameter.ty));
                    format!("({})", parameters.collect::<Vec<_>>().join(", "))
                }
                _ => (it.members.iter().filter(|member| member.kind == MemberKind::Dimension))
                    .map(|dimension| format!("[{}]", number(dimension.value)))
                    .collect(),
            };
            suffixes.insert_str(0, &suffix);
            ty = it.base;
        }
        format!("void{suffixes}")
    }

    /// Only the name of a type or of what it points to, so that spelling a function's type does not recurse.
    fn spell_briefly(&self, ty: Option<TypeRef>) -> String {
        let layers = std::iter::successors(ty.and_then(|ty| self.outline(ty).ok()), |it| self.outline(it.base?).ok());
        let mut stars = String::new();
        for layer in layers.take(MAX_DEPTH) {
            if !layer.name.is_empty() {
                return format!("{}{stars}", layer.name);
            }
            stars.extend(layer.kind.is_pointer().then_some('*'));
        }
        format!("void{stars}")
    }
}

/// An integer constant; empty for any other.
pub(super) fn number(value: Value<&str>) -> String {
    match value {
        Value::Signed(number) => number.to_string(),
        Value::Unsigned(number) => number.to_string(),
        _ => String::new(),
    }
}
