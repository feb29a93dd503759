//! Alias tags as LLVM's struct-path TBAA metadata, which has the same structure.

use firth_irgraph::{AliasTag, AliasTagData, AliasType, AliasTypes};

use super::Module;
use super::metadata::MetadataId;
use super::text::quoted;

impl Module<'_> {
    /// The node of a tag. One that LLVM's verifier would reject has none, which only makes an access alias more.
    pub(super) fn alias_tag(&mut self, tag: AliasTag) -> Option<MetadataId> {
        if let Some(&known) = self.metadata.alias_tags.get(&tag) {
            return known;
        }
        let data = self.program.alias_types.tags()[tag.index()];
        let mut node = None;
        if is_well_formed(&self.program.alias_types, data) {
            let [base, access] = [data.base, data.access].map(|ty| self.alias_type(ty).to_string());
            node = Some(self.metadata.tuple([base, access, format!("i64 {}", data.offset)]));
        }
        self.metadata.alias_tags.insert(tag, node);
        node
    }

    /// Each type is listed after its members, so writing all earlier types first needs no recursion.
    fn alias_type(&mut self, ty: AliasType) -> MetadataId {
        while self.metadata.alias_types.len() <= ty.index() {
            let data = &self.program.alias_types.types()[self.metadata.alias_types.len()];
            let mut fields = vec![format!("!{}", quoted(&data.name))];
            for (offset, member) in &data.members {
                fields.push(format!("{}, i64 {offset}", self.metadata.alias_types[member.index()]));
            }
            let node = self.metadata.tuple(fields);
            self.metadata.alias_types.push(node);
        }
        self.metadata.alias_types[ty.index()]
    }
}

/// Whether the access is to a scalar, and the offset leads from the base, field by field, to its beginning.
fn is_well_formed(types: &AliasTypes, tag: AliasTagData) -> bool {
    let members = |ty: AliasType| &types.types()[ty.index()].members;
    let (mut ty, mut offset) = (tag.base, tag.offset);
    while ty != tag.access {
        let containing = members(ty).iter().rfind(|&&(start, _)| start <= offset);
        match containing {
            Some(&(start, member)) if members(ty).is_sorted_by_key(|&(start, _)| start) => {
                (ty, offset) = (member, offset - start);
            }
            _ => return false,
        }
    }
    // A scalar has a chain of ever more general types, which ends at the root.
    while let &[(0, more_general)] = &members(ty)[..] {
        ty = more_general;
    }
    offset == 0 && ty != tag.access && members(ty).is_empty()
}
