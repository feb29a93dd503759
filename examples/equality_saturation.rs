//! Equality saturation with the `egg` crate, on Firth's own rules and costs.
//!
//! ```sh
//! cargo run --example equality_saturation -- opt prog.ll --passes O2,saturate --stats
//! cargo test --example equality_saturation
//! ```
//!
//! Each tree of arithmetic on 32-bit integers gets an e-graph of its own. Its leaves are all known wherever its root is,
//! so whatever is extracted can take the root's place.

use std::time::Duration;

use egg::{
    Applier, CostFunction, ENodeOrVar, Extractor, Id, Language, Pattern, PatternAst, RecExpr, Runner, Subst,
    Var,
};
use firth::irgraph::Target;
use firth::prelude::*;
use firth::transform::CostModel;
use firth::transform::rules::{ConcreteRule, Expression, RuleSet};

const MODE: Mode = Mode::I32;
/// These have no unspecified bits, so on them a rule's result is equal to its pattern, and not just a refinement.
const OPS: [Op; 8] = [Op::Add, Op::Sub, Op::Mul, Op::Neg, Op::Not, Op::And, Op::Or, Op::Xor];
/// Associativity alone never saturates in reasonable time, so the search has limits.
const MAX_DEPTH: usize = 5;
const MAX_ROUNDS: usize = 5;
const MAX_TERMS: usize = 500;

/// In `rewrite` these would undo one another for ever. In an e-graph they join the built-in rules.
const ALGEBRA: &str = "firth-rules 2
add-commutes:   x + y => y + x
mul-commutes:   x * y => y * x
and-commutes:   x & y => y & x
or-commutes:    x | y => y | x
xor-commutes:   x ^ y => y ^ x
add-associates: (x + y) + z => x + (y + z)
mul-associates: (x * y) * z => x * (y * z)
mul-factors:    x * y + x * z => x * (y + z)
and-factors:    x & y | x & z => x & (y | z)";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Head {
    /// A position in `OPS`.
    Op(usize),
    Const(i64),
    /// Any other node.
    Leaf(Node),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Term {
    head: Head,
    operands: Vec<Id>,
}

type EGraph = egg::EGraph<Term, ()>;
type Rewrite = egg::Rewrite<Term, ()>;

impl Language for Term {
    type Discriminant = Head;

    fn discriminant(&self) -> Head {
        self.head
    }
    fn matches(&self, other: &Self) -> bool {
        self.head == other.head
    }
    fn children(&self) -> &[Id] {
        &self.operands
    }
    fn children_mut(&mut self) -> &mut [Id] {
        &mut self.operands
    }
}

fn head_of(op: &Op, mode: Mode) -> Option<Head> {
    match op {
        _ if mode != MODE => None,
        Op::Const(value) => value.to_i64().map(Head::Const),
        _ => OPS.iter().position(|known| known == op).map(Head::Op),
    }
}

fn variable(name: &str) -> Var {
    format!("?{name}").parse().expect("any word may name a variable")
}

/// Adds one side of a rule to egg's form of it, unless it has an operation or a mode that is left out here.
fn translate(side: &Expression, ast: &mut PatternAst<Term>) -> Option<Id> {
    let (head, operands) = match side {
        Expression::Variable { name, mode, .. } => {
            return (*mode == MODE).then(|| ast.add(ENodeOrVar::Var(variable(name))));
        }
        Expression::Constant(value) => (head_of(&Op::Const(value.clone()), value.mode())?, &[][..]),
        Expression::Operation { op, mode, operands, .. } => (head_of(op, *mode)?, &operands[..]),
    };
    let operands = operands.iter().map(|operand| translate(operand, ast)).collect::<Option<_>>()?;
    Some(ast.add(ENodeOrVar::ENode(Term { head, operands })))
}

/// egg finds the matches. Firth checks a rule's conditions, and computes the constants of its result.
struct Apply(ConcreteRule);

impl Applier<Term, ()> for Apply {
    fn apply_one(
        &self,
        egraph: &mut EGraph,
        class: Id,
        subst: &Subst,
        _: Option<&PatternAst<Term>>,
        _: egg::Symbol,
    ) -> Vec<Id> {
        let constant = |name: &str| {
            egraph[subst[variable(name)]].iter().find_map(|term| match term.head {
                Head::Const(value) => Some(Scalar::int(MODE, value)),
                _ => None,
            })
        };
        let mut ast = PatternAst::default();
        if self.0.result(constant).and_then(|result| translate(&result, &mut ast)).is_none() {
            return Vec::new();
        }
        let result = egraph.add_instantiation(&ast, subst);
        if egraph.union(class, result) { vec![class] } else { Vec::new() }
    }
}

fn rewrites(target: Target) -> Vec<Rewrite> {
    let sets =
        [RuleSet::built_in(), RuleSet::parse("algebra.rules", ALGEBRA).expect("the rules are well formed")];
    let for_egg = |rule: ConcreteRule| {
        let mut ast = PatternAst::default();
        translate(&rule.pattern(), &mut ast)?;
        Rewrite::new(rule.name().to_owned(), Pattern::new(ast), Apply(rule)).ok()
    };
    sets.iter().flat_map(|rules| rules.concrete(target, &[32])).filter_map(for_egg).collect()
}

struct Costs(CostModel);

impl CostFunction<Term> for Costs {
    type Cost = u32;

    fn cost<C: FnMut(Id) -> u32>(&mut self, term: &Term, costs: C) -> u32 {
        let own = match term.head {
            Head::Op(position) => self.0.operation_time(&OPS[position], MODE),
            Head::Const(value) => u32::from(!self.0.is_cheap_constant(&Scalar::int(MODE, value))),
            Head::Leaf(_) => 0,
        };
        own + term.operands.iter().copied().map(costs).sum::<u32>()
    }
}

/// Adds a node, with those of its operands that nothing else uses. They go if it does, so the tree's cost is exact.
fn lift(graph: &Graph, node: Node, depth: usize, tree: &mut RecExpr<Term>) -> Id {
    let is_within = depth == 0 || depth < MAX_DEPTH && graph.only_user(node).is_some();
    let head = match head_of(graph.op(node), graph.mode(node)) {
        Some(Head::Op(_)) if !is_within => Head::Leaf(node),
        head => head.unwrap_or(Head::Leaf(node)),
    };
    let inputs = if let Head::Op(_) = head { graph.inputs(node) } else { &[] };
    let operands = inputs.iter().map(|&input| lift(graph, input, depth + 1, tree)).collect();
    tree.add(Term { head, operands })
}

fn build(graph: &mut Graph, tree: &RecExpr<Term>, id: Id) -> Node {
    let inputs: Vec<Node> = tree[id].operands.iter().map(|&operand| build(graph, tree, operand)).collect();
    match tree[id].head {
        Head::Op(position) => graph.floating(OPS[position].clone(), MODE, &inputs),
        Head::Const(value) => graph.int(MODE, value),
        Head::Leaf(node) => node,
    }
}

/// The cheapest tree that is known to be equal to this one, if that is cheaper.
fn improve(tree: &RecExpr<Term>, rewrites: &[Rewrite], costs: CostModel) -> Option<RecExpr<Term>> {
    // A limit on time would make the result depend on the machine.
    let runner = Runner::default()
        .with_iter_limit(MAX_ROUNDS)
        .with_node_limit(MAX_TERMS)
        .with_time_limit(Duration::MAX);
    let runner = runner.with_expr(tree).run(rewrites);
    let (cost, best) = Extractor::new(&runner.egraph, Costs(costs)).find_best(runner.roots[0]);
    (cost < Costs(costs).cost_rec(tree)).then_some(best)
}

fn saturate() -> Pass {
    let by_target: Vec<_> = Target::ALL.iter().map(|&target| (target, rewrites(target))).collect();
    Pass::from_fn("saturate", "Finds the cheapest form of each tree of arithmetic", move |graph, context| {
        let target = context.declarations().target();
        let (_, rewrites) = by_target.iter().find(|(other, _)| *other == target).expect("it is one of all");
        let is_op = |node| matches!(head_of(graph.op(node), graph.mode(node)), Some(Head::Op(_)));
        let is_root = |&node: &Node| is_op(node) && !graph.only_user(node).is_some_and(is_op);
        let (roots, before) = (graph.nodes().filter(is_root).collect::<Vec<_>>(), graph.stamp());
        for root in roots {
            let mut tree = RecExpr::default();
            lift(graph, root, 0, &mut tree);
            if let Some(best) = improve(&tree, rewrites, context.costs())
                && context.permit("trees")
            {
                let cheaper = build(graph, &best, best.root());
                graph.replace(root, cheaper);
            }
        }
        Ok(graph.stamp() != before)
    })
}

fn main() -> std::process::ExitCode {
    let mut registry = Registry::default();
    registry.register(saturate());
    firth::cli::main(registry)
}

#[test]
fn saturate_is_right() {
    check_pass(saturate());
}

/// `(a * b + ~c) + (a * c + c)` is `a * (b + c) - 1`. No greedy rule applies, since the terms that meet stand apart.
#[test]
fn it_finds_what_rewrite_does_not() {
    let text = "firth 2
        function @f: fn(i32, i32, i32) -> i32 {
        block %entry
          (memory %memory, value 0 %a: i32, value 1 %b: i32, value 2 %c: i32) = Start
          %ab: i32 = Mul %a, %b
          %ac: i32 = Mul %a, %c
          %not: i32 = Not %c
          %left: i32 = Add %ab, %not
          %right: i32 = Add %ac, %c
          %sum: i32 = Add %left, %right
          Return %memory, %sum
        }";
    let mut registry = Registry::default();
    registry.register(saturate());
    let operations_after = |passes: &str| {
        let mut program = Program::from_text("f.fir", text).unwrap();
        Driver::default().run(&Pipeline::parse(passes, &registry).unwrap(), &mut program).unwrap();
        let graph = program.graphs().iter().next().unwrap();
        graph.nodes().filter(|&node| OPS.contains(graph.op(node))).count()
    };
    assert_eq!((operations_after("rewrite"), operations_after("saturate,rewrite")), (6, 3));
}
