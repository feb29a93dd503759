//! Named types, with their fields, supertypes and methods.

use dot_writer::{Attributes, Scope};
use firth_irgraph::{Declarations, EntityKind, Graph, Mode, Op, Printer, Symbol, Type, TypeKind, Types};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::focus::within;
use crate::label::Label;
use crate::{Dot, names, style};

/// A box lists at most so many fields.
const MOST_FIELDS: usize = 64;

/// The named types of a program. With a `focus`, only those that this graph mentions, and those that they do.
///
/// An arrow leads to what a type contains, a dotted one to what it points to, and one with a hollow head to its
/// supertype.
///
/// ```
/// use firth_irgraph::{Program, TypeKind};
///
/// let mut program = Program::default();
/// let (point, int) = (program.types_mut().declare("point"), program.types().int(32));
/// program.types_mut().define(point, TypeKind::Struct(vec![int, int]))?;
/// assert!(firth_view::types(&program, None).to_string().contains("8 bytes"));
/// # Ok::<(), firth_irgraph::TypeError>(())
/// ```
pub fn types(declarations: &Declarations, focus: Option<&Graph>) -> Dot {
    let types = declarations.types();
    let mut shown = types.named().to_vec();
    if let Some(graph) = focus {
        let roots = mentioned(declarations, graph);
        // `None` stands for the graph.
        let reached = within(None, u32::MAX, |ty| {
            ty.map_or(roots.clone(), |ty| referred(types, ty)).into_iter().map(Some)
        });
        shown.retain(|&ty| reached.contains(&Some(ty)));
    }
    let positions = shown.iter().enumerate().map(|(position, &ty)| (ty, position)).collect();
    let drawing =
        TypeGraph { types, printer: Printer::new(declarations), positions, members: members(declarations) };
    Dot::new(|scope| {
        style::begin(scope, Some(if shown.is_empty() { "no named types" } else { "types" }), shown.len());
        scope.graph_attributes().set("rankdir", "LR", false).set("ranksep", "0.6", false);
        shown.iter().for_each(|&ty| drawing.write_type(scope, ty));
        shown.iter().for_each(|&ty| drawing.write_edges(scope, ty));
    })
}

/// The types that a graph's function and nodes name.
fn mentioned(declarations: &Declarations, graph: &Graph) -> Vec<Type> {
    let of_entity = |entity| {
        let data = declarations.has_entity(entity).then(|| declarations.entity(entity))?;
        Some(match &data.kind {
            EntityKind::Field(owner, _) => *owner,
            EntityKind::Method(method) => method.owner,
            _ => data.ty,
        })
    };
    let of_op = |op: &Op| match *op {
        Op::SelElement(ty) | Op::InstOf(ty) | Op::Cast(ty) | Op::VaArg(ty) => Some(ty),
        Op::SymConst(Symbol::Size(ty) | Symbol::Align(ty) | Symbol::Tag(ty)) => Some(ty),
        Op::Slot(storage) | Op::Alloc(storage) => Some(storage.ty),
        Op::Sel(entity) | Op::SelMethod(entity) => of_entity(entity),
        Op::SymConst(Symbol::Address(entity) | Symbol::Offset(entity)) => of_entity(entity),
        _ => None,
    };
    let of_mode = |mode| if let Mode::Aggregate(ty) = mode { Some(ty) } else { None };
    let of_nodes = graph.nodes().flat_map(|node| [of_op(graph.op(node)), of_mode(graph.mode(node))]);
    of_nodes.chain([of_entity(graph.function())]).flatten().collect()
}

/// The types that one is made of, points to or extends.
fn referred(types: &Types, ty: Type) -> Vec<Type> {
    match types.kind(ty) {
        TypeKind::Pointer(target) => target.iter().copied().collect(),
        TypeKind::Function(signature) => {
            signature.parameters.iter().chain(&signature.result).map(|it| it.ty).collect()
        }
        TypeKind::Class(class) => class.supertypes().chain(class.fields().iter().copied()).collect(),
        kind => kind.parts().to_vec(),
    }
}

/// The names that entities give to a type's fields, by position, and to its methods.
#[derive(Default)]
struct Members {
    fields: FxHashMap<(Type, u64), String>,
    methods: FxHashMap<Type, Vec<String>>,
}

fn members(declarations: &Declarations) -> Members {
    let mut members = Members::default();
    for entity in declarations.entities() {
        let name = || names::full(declarations.name(entity));
        match &declarations.entity(entity).kind {
            &EntityKind::Field(owner, position) => {
                _ = members.fields.insert((owner, position.into()), name())
            }
            EntityKind::Method(method) => members.methods.entry(method.owner).or_default().push(name()),
            _ => {}
        }
    }
    members
}

struct TypeGraph<'a> {
    types: &'a Types,
    printer: Printer<'a>,
    positions: FxHashMap<Type, usize>,
    members: Members,
}

impl TypeGraph<'_> {
    fn name(&self, ty: Type) -> String {
        format!("t{}", self.positions[&ty])
    }

    fn write_type(&self, scope: &mut Scope, ty: Type) {
        let (kind, is_class, first_field) = match self.types.kind(ty) {
            TypeKind::Class(class) if class.is_interface() => ("interface", true, 1),
            TypeKind::Class(_) => ("class", true, 1),
            TypeKind::Struct(_) => ("struct", false, 0),
            TypeKind::PackedStruct(_) => ("packed struct", false, 0),
            TypeKind::Union(_) => ("union", false, 0),
            TypeKind::Opaque => ("opaque", false, 0),
            _ => ("type", false, 0),
        };
        let size = self.types.layout(ty).map(|layout| format!(", {} bytes", layout.size));
        let mut label = Label::default();
        label.heading(&self.printer.ty(ty)).detail(&format!("{kind}{}", size.unwrap_or_default()));
        let count = self.types.element_count(ty);
        for position in (first_field..count).take(MOST_FIELDS) {
            let Some((field, offset)) = self.types.element(ty, position) else { continue };
            let name = self.members.fields.get(&(ty, position)).map_or("", String::as_str);
            label.code(&format!("{offset:4}  {} {name}", self.printer.ty(field)), None);
        }
        if let Some(more @ 1..) = count.checked_sub(first_field + MOST_FIELDS as u64) {
            label.detail(&format!("and {more} more"));
        }
        for name in self.members.methods.get(&ty).into_iter().flatten() {
            label.code(&format!("{name}()"), None);
        }
        let fill = if is_class { style::PHI_FILL } else { style::PLAIN_FILL };
        label.write(scope, &self.name(ty), fill, &[("margin", "0.03")]);
    }

    fn write_edges(&self, scope: &mut Scope, ty: Type) {
        let supertypes: Vec<Type> =
            self.types.class(ty).into_iter().flat_map(|class| class.supertypes()).collect();
        for &supertype in &supertypes {
            scope.edge(self.name(ty), self.name(supertype)).attributes().set("arrowhead", "empty", false);
        }
        for (named, is_pointed_to) in self.named_within(referred(self.types, ty).split_off(supertypes.len()))
        {
            let style = if is_pointed_to { "dotted" } else { "solid" };
            scope.edge(self.name(ty), self.name(named)).attributes().set("style", style, false);
        }
    }

    /// The named types that these lead to through unnamed ones, each with whether a pointer is on the way.
    fn named_within(&self, parts: Vec<Type>) -> Vec<(Type, bool)> {
        let mut pending: Vec<(Type, bool)> = parts.into_iter().map(|part| (part, false)).collect();
        let (mut seen, mut found) = (FxHashSet::default(), Vec::new());
        while let Some((ty, is_pointed_to)) = pending.pop() {
            if !seen.insert((ty, is_pointed_to)) {
                continue;
            }
            if self.positions.contains_key(&ty) {
                found.push((ty, is_pointed_to));
            } else {
                let is_pointer = is_pointed_to || matches!(self.types.kind(ty), TypeKind::Pointer(_));
                pending.extend(referred(self.types, ty).into_iter().map(|part| (part, is_pointer)));
            }
        }
        found
    }
}
