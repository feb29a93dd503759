//! Devirtualisation: deciding `SelMethod`, `InstOf` and `Cast` before the program runs.
//!
//! An object's class is known exactly if it comes from an `Alloc`, and is bounded by a type if it comes from a
//! `Cast` or has a method selected. An operation is decided if all the classes that remain give one answer.
//!
//! ```text
//! %dog = Alloc $Dog
//! %speak = SelMethod(@Animal.speak) %dog     =>     Call @bark, %dog
//! Call %speak, %dog
//! ```

use firth_analysis::Hierarchy;
use firth_irgraph::{
    Declarations, Entity, Graph, Mode, Node, Op, Opcode, Output, Program, Relation, Scalar, Type,
};
use rustc_hash::FxHashMap;

use super::find_callees::note_callees;
use crate::lower::claim_hierarchies;
use crate::toolkit::attributes::may_optimise;
use crate::{PassError, ProgramContext, ProgramPass};

crate::parameters! {
    /// The pass `devirtualise`. In a program with classes it also does the work of `find-callees`.
    pub(crate) struct Devirtualise {
        /// How many `Cast`s an `Alloc` is seen through. The limit keeps a long chain of them linear.
        max_casts: usize = 8;
    }
}

impl ProgramPass for Devirtualise {
    fn name(&self) -> &str {
        "devirtualise"
    }

    fn description(&self) -> &str {
        "Resolves the virtual calls, class tests and casts that have one outcome"
    }

    fn run(&self, program: &mut Program, context: &mut ProgramContext) -> Result<bool, PassError> {
        if program.types().classes().next().is_none() {
            return Ok(false);
        }
        let hierarchy = Hierarchy::new(program);
        let mut changed = claim_hierarchies(program, &hierarchy)? > 0;
        let (declarations, graphs) = program.split_mut();
        let mut decider = Decider {
            declarations,
            hierarchy: &hierarchy,
            max_casts: self.max_casts,
            targets: FxHashMap::default(),
            tests: FxHashMap::default(),
        };
        for graph in graphs.iter_mut().filter(|graph| may_optimise(declarations, graph.function())) {
            changed |= decider.rewrite(graph, context);
        }
        changed |= note_callees(&hierarchy, program) > 0;
        Ok(changed)
    }
}

/// What is known of an object.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Known {
    Null,
    /// It is not null, and of exactly this class.
    Exactly(Type),
    /// It is null, or an instance of this type.
    Within(Type),
    Nothing,
}

struct Decider<'a> {
    declarations: &'a Declarations,
    hierarchy: &'a Hierarchy,
    max_casts: usize,
    /// For a bound and a method, the one function that every class within the bound selects.
    targets: FxHashMap<(Type, Entity), Option<Entity>>,
    /// For a bound and a type, the one answer of every class within the bound to whether it is of that type.
    tests: FxHashMap<(Type, Type), Option<bool>>,
}

impl Decider<'_> {
    fn rewrite(&mut self, graph: &mut Graph, context: &mut ProgramContext) -> bool {
        let before = graph.stamp();
        let mut work: Vec<Node> = graph.nodes_of([Opcode::SelMethod, Opcode::InstOf, Opcode::Cast]).collect();
        work.sort_by_key(|&node| graph.number(node));
        for node in work {
            graph.set_current_location(graph.location(node));
            let known = self.known(graph, object_of(graph, node));
            match *graph.op(node) {
                Op::SelMethod(method) => self.select(graph, node, known, method, context),
                Op::InstOf(class) => self.test(graph, node, known, class, context),
                Op::Cast(class) => self.cast(graph, node, known, class, context),
                _ => unreachable!("only operations on classes were collected"),
            }
        }
        graph.set_current_location(None);
        if graph.stamp().control != before.control {
            graph.remove_unreachable_blocks();
        }
        graph.stamp() != before
    }

    /// What the operations that an object comes from tell of it.
    fn known(&self, graph: &Graph, mut object: Node) -> Known {
        let mut known = Known::Nothing;
        for _ in 0..=self.max_casts {
            let source = graph.skip_proj(object);
            match *graph.op(source) {
                Op::Const(ref address) if address.is_zero() => return Known::Null,
                Op::Alloc(storage) if self.hierarchy.number(storage.ty).is_some() => {
                    return Known::Exactly(storage.ty);
                }
                Op::Cast(class) if known == Known::Nothing => known = Known::Within(class),
                Op::Cast(_) => {}
                _ => break,
            }
            object = object_of(graph, source);
        }
        known
    }

    /// The function that the method selects, if that is the same for every class that the object may be of.
    fn only_target(&mut self, known: Known, method: Entity) -> Option<Entity> {
        let bound = match known {
            Known::Exactly(class) => return self.hierarchy.select(class, method),
            Known::Within(ty) => ty,
            _ => self.declarations.entity(method).as_method()?.owner,
        };
        *self.targets.entry((bound, method)).or_insert_with(|| {
            match self.hierarchy.targets(bound, method)[..] {
                [only] => Some(only),
                _ => None,
            }
        })
    }

    /// Whether the object, unless it is null, is an instance of `ty`.
    fn is_instance(&mut self, known: Known, ty: Type) -> Option<bool> {
        match known {
            Known::Null => Some(false),
            Known::Exactly(class) => Some(self.hierarchy.is_instance(class, ty)),
            Known::Within(bound) => *self.tests.entry((bound, ty)).or_insert_with(|| {
                let mut answers =
                    self.hierarchy.instances(bound).map(|class| self.hierarchy.is_instance(class, ty));
                let first = answers.next().unwrap_or(false);
                answers.all(|answer| answer == first).then_some(first)
            }),
            Known::Nothing => self.hierarchy.ranges(ty).is_empty().then_some(false),
        }
    }

    fn select(
        &mut self,
        graph: &mut Graph,
        node: Node,
        known: Known,
        method: Entity,
        context: &mut ProgramContext,
    ) {
        if graph.find_proj(node, Output::Value(0)).is_some()
            && let Some(function) = self.only_target(known, method)
            && context.permit("calls")
        {
            let address = graph.address(function);
            replace_value(graph, node, address);
            // Otherwise it stays as the test for null.
            if matches!(known, Known::Exactly(_)) || !graph.has_exception_edge(node) {
                graph.remove_memory_operation(node);
            }
        }
    }

    fn test(
        &mut self,
        graph: &mut Graph,
        node: Node,
        known: Known,
        class: Type,
        context: &mut ProgramContext,
    ) {
        let Some(holds) = self.is_instance(known, class) else { return };
        if !context.permit("tests") {
            return;
        }
        let value = match known {
            Known::Within(_) if holds => {
                let null = graph.constant(Scalar::zero(Mode::Ptr));
                graph.compare(Relation::NE, object_of(graph, node), null)
            }
            _ => graph.constant(holds),
        };
        replace_value(graph, node, value);
        graph.remove_memory_operation(node);
    }

    fn cast(
        &mut self,
        graph: &mut Graph,
        node: Node,
        known: Known,
        class: Type,
        context: &mut ProgramContext,
    ) {
        let object = object_of(graph, node);
        // Null is an instance of nothing, but passes every cast.
        let verdict = if known == Known::Null { Some(true) } else { self.is_instance(known, class) };
        let Some(passes) = verdict else { return };
        // Without an exception edge a failing cast is undefined, and there is nothing to gain.
        if (passes || graph.has_exception_edge(node)) && context.permit("casts") {
            if !passes {
                pass_only_null(graph, node, known);
            }
            replace_value(graph, node, object);
            graph.remove_memory_operation(node);
        }
    }
}

/// The object that a `SelMethod`, an `InstOf` or a `Cast` looks at.
fn object_of(graph: &Graph, node: Node) -> Node {
    let [_memory, object] = graph.operands(node);
    object
}

fn replace_value(graph: &mut Graph, node: Node, value: Node) {
    if let Some(old) = graph.find_proj(node, Output::Value(0)) {
        graph.replace(old, value);
    }
}

/// Gives the edges of a `Cast` that no object passes to a test for null.
fn pass_only_null(graph: &mut Graph, cast: Node, known: Known) {
    let is_null = if matches!(known, Known::Exactly(_)) {
        graph.constant(false)
    } else {
        let null = graph.constant(Scalar::zero(Mode::Ptr));
        graph.compare(Relation::EQ, object_of(graph, cast), null)
    };
    graph.branch_instead_of_throwing(cast, is_null, None);
}
