//! Random programs with every operation and every field. They make no sense, and do not verify.
//!
//! Every type and constant belongs to a global of its own, which lets a test find it again after reading.

use std::sync::Arc;

use firth_irgraph::*;

pub struct Generator {
    state: u64,
    program: Program,
    types: Vec<Type>,
    constants: Vec<Constant>,
    entities: Vec<Entity>,
    files: Vec<SourceFile>,
    tags: Vec<AliasTag>,
}

const NAMES: &[&[u8]] = &[
    b"",
    b"a",
    b"a.1",
    b"none",
    b"true",
    b"zero",
    b"7",
    b"$a",
    b"with space",
    b"quo\"te'\\",
    b"line\nend;",
    b"caf\xc3\xa9",
    b"\xff\x00",
    b"\xfe\x00",
    b"(",
];

const BITS: &[u64] = &[0, 1, u64::MAX, 1 << 31, 1 << 63, 0x7f80_0000, 0xfff << 52, 0x7ff0_0000_0000_0001];

/// With `shuffled`, the same program gets other numbers for its types and constants, and other node handles.
pub fn program(seed: u64, shuffled: bool) -> Program {
    let target = Target::ALL[seed as usize / 3 % Target::ALL.len()];
    let mut layout = target.data_layout();
    if seed.is_multiple_of(3) {
        (layout.pointer_bits, layout.max_align) = (64, Align::new(16).unwrap());
    }
    let program = Program::with_layout(target, layout);
    if shuffled {
        for bits in [1024, 65, 64, 32, 8, 3] {
            program.constants().intern(program.types().int(bits), ConstantKind::Undef);
        }
    }
    let (types, constants, entities, files, tags) = Default::default();
    let mut generator = Generator { state: seed, program, types, constants, entities, files, tags };
    generator.header();
    generator.make_types();
    generator.make_constants();
    let functions = generator.make_entities();
    for function in functions {
        let graph = generator.graph(function, shuffled);
        generator.program.set_graph(graph);
    }
    generator.program
}

/// The operation of this opcode, which has no attribute.
fn plain_op(opcode: Opcode) -> Op {
    let text = format!("firth 1\nfunction @f: fn() {{\nblock %0\nStart\n%9: i8 = {opcode}\n}}");
    let program = Program::from_text("op.fir", &text).expect("an attribute needs a case in `Generator::op`");
    let graph = program.graphs().iter().next().unwrap();
    graph.op(graph.nodes().find(|&node| graph.number(node) == 9).unwrap()).clone()
}

impl Generator {
    fn bits(&mut self) -> u64 {
        self.state = self.state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        self.state ^ self.state >> 32
    }

    fn below(&mut self, bound: usize) -> usize {
        (self.bits() >> 20) as usize % bound
    }

    fn flag(&mut self) -> bool {
        self.below(2) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    fn maybe<T>(&mut self, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.flag().then(|| make(self))
    }

    fn some<T>(&mut self, mut make: impl FnMut(&mut Self) -> T) -> Vec<T> {
        (0..self.below(4)).map(|_| make(self)).collect()
    }

    fn name(&mut self) -> Name {
        self.pick(NAMES).into()
    }

    fn ty(&mut self) -> Type {
        self.pick(&self.types.clone())
    }

    fn entity(&mut self) -> Entity {
        self.pick(&self.entities.clone())
    }

    fn constant(&mut self) -> Constant {
        self.pick(&self.constants.clone())
    }

    fn align(&mut self) -> Align {
        Align::new(1 << self.below(32)).unwrap()
    }

    fn location(&mut self) -> Option<Location> {
        let file = self.pick(&self.files.clone());
        Location::new(file, self.below(3) as u32, self.below(3) as u32)
    }

    fn scalar_mode(&mut self) -> Mode {
        self.pick(&[
            Mode::I1,
            Mode::I8,
            Mode::I32,
            Mode::I64,
            Mode::Int(65),
            Mode::Int(1024),
            Mode::F16,
            Mode::F32,
            Mode::F64,
            Mode::F80,
            Mode::F128,
            Mode::Ptr,
        ])
    }

    fn mode(&mut self) -> Mode {
        let (ty, other) = (self.ty(), self.pick(&[Mode::Memory, Mode::Control, Mode::Tuple, Mode::Block]));
        self.program.types().mode(ty).unwrap_or(other)
    }

    fn scalar(&mut self, mode: Mode) -> Scalar {
        let bytes: Vec<u8> = (0..128).map(|_| self.below(256) as u8).collect();
        let special = Scalar::from_bits(mode, self.pick(BITS));
        self.pick(&[special, Scalar::from_le_bytes(mode, &bytes)])
    }

    fn any_scalar(&mut self) -> Scalar {
        let mode = self.scalar_mode();
        self.scalar(mode)
    }

    fn header(&mut self) {
        self.program.source_name = self.maybe(Self::name);
        self.program.assembly = self.some(Self::name);
        self.program.wchar_size = self.maybe(|g| g.bits() as u8);
        self.program.min_enum_size = self.maybe(|g| g.bits() as u8);
        self.program.target_flags = self.some(|g| (g.name(), g.bits() as u32));
        let mut alias_types = Vec::new();
        for _ in 0..3 {
            let (path, name) = (self.name(), self.name());
            self.files.push(self.program.add_source_file(path).unwrap());
            let members = alias_types.iter().map(|&member| (self.bits(), member)).collect();
            alias_types.push(self.program.alias_types.add_type(AliasTypeData::new(name, members)));
            let (base, access) = (self.pick(&alias_types), self.pick(&alias_types));
            let offset = self.below(3) as u64;
            self.tags.push(self.program.alias_types.add_tag(AliasTagData::new(base, access, offset)));
        }
    }

    fn add_type(&mut self, ty: Type) {
        self.types.push(ty);
        let (name, data) = (self.name(), EntityData::new(ty, EntityKind::Global(Global::default())));
        self.entities.push(self.program.add_entity(name, data));
    }

    fn parameter(&mut self) -> Parameter {
        let mut parameter = Parameter::from(self.ty());
        if self.flag() {
            parameter.extension = self.pick(&[Extension::None, Extension::Zero, Extension::Sign]);
            (parameter.in_register, parameter.struct_return) = (self.flag(), self.flag());
            (parameter.by_value, parameter.no_alias) = (self.maybe(|g| (g.ty(), g.align())), self.flag());
            parameter.stack_align = self.maybe(|g| g.align());
        }
        parameter
    }

    fn signature(&mut self) -> Signature {
        let mut signature = Signature::default();
        (signature.parameters, signature.result) = (self.some(Self::parameter), self.maybe(Self::parameter));
        (signature.variadic_from, signature.no_return) = (self.maybe(|g| g.below(4) as u32), self.flag());
        signature.convention = self.pick(&[Convention::C, Convention::SoftFloat]);
        signature
    }

    fn type_kind(&mut self) -> TypeKind {
        match self.below(7) {
            0 => TypeKind::Pointer(Some(self.ty())),
            1 => TypeKind::Array(self.ty(), self.below(4) as u64),
            2 => TypeKind::Vector(self.ty(), self.below(4) as u16),
            3 => TypeKind::Struct(self.some(Self::ty)),
            4 => TypeKind::PackedStruct(self.some(Self::ty)),
            5 => TypeKind::Union(self.some(Self::ty)),
            _ => TypeKind::Function(self.signature()),
        }
    }

    fn make_types(&mut self) {
        let ints = [1, 8, 32, 64, 65, 1024].map(TypeKind::Int);
        for kind in ints.into_iter().chain([TypeKind::F32, TypeKind::F64, TypeKind::Pointer(None)]) {
            self.add_type(self.program.types().intern(kind).unwrap());
        }
        for _ in 0..5 {
            let name = self.name();
            let ty = self.program.types_mut().declare(name);
            self.add_type(ty);
        }
        // Kinds that cannot be made, such as a struct within itself, are simply dropped.
        for _ in 0..24 {
            let (kind, named) = (self.type_kind(), self.ty());
            if self.program.types_mut().define(named, kind.clone()).is_err()
                && let Ok(ty) = self.program.types().intern(kind)
            {
                self.add_type(ty);
            }
        }
    }

    fn symbol(&mut self) -> Symbol {
        let (entity, ty) = (self.entity(), self.ty());
        let (label, caught) = (Symbol::Label(entity, 3), Symbol::CatchId(self.maybe(Self::entity)));
        self.pick(&[
            Symbol::Address(entity),
            label,
            Symbol::Size(ty),
            Symbol::Align(ty),
            Symbol::Offset(entity),
            caught,
        ])
    }

    fn constant_kind(&mut self, ty: Type) -> ConstantKind {
        match (self.below(9), self.program.types().mode(ty)) {
            (0 | 1, Some(mode)) if mode.is_scalar() => ConstantKind::Scalar(self.scalar(mode)),
            (0, _) => ConstantKind::Scalar(self.any_scalar()),
            (2, _) => ConstantKind::Undef,
            (3, _) => ConstantKind::Bytes(self.pick(NAMES).into()),
            (4, _) => ConstantKind::Symbol(self.symbol()),
            _ if self.constants.is_empty() => ConstantKind::Zero,
            (5, _) => ConstantKind::Elements(self.some(Self::constant)),
            (6, _) => ConstantKind::Member(self.below(3) as u32, self.constant()),
            (7, _) => {
                let opcode = self.pick(&[Opcode::Sub, Opcode::Cmp, Opcode::Sel, Opcode::SelElement]);
                ConstantKind::Expression(self.op(opcode), self.some(Self::constant))
            }
            _ => ConstantKind::Zero,
        }
    }

    fn make_constants(&mut self) {
        for _ in 0..24 {
            let (name, ty) = (self.name(), self.ty());
            let kind = self.constant_kind(ty);
            let constant = self.program.constants().intern(ty, kind);
            self.constants.push(constant);
            self.entities.push(self.program.add_global(name, constant));
        }
    }

    fn function(&mut self) -> EntityData {
        let mut function = Function::default();
        function.inlining =
            self.pick(&[Inlining::Default, Inlining::Hint, Inlining::Always, Inlining::Never]);
        function.memory = self.pick(&[MemoryEffect::None, MemoryEffect::Read, MemoryEffect::Write]);
        (function.no_unwind, function.will_return) = (self.flag(), self.flag());
        (function.returns_twice, function.cold) = (self.flag(), self.flag());
        (function.freestanding, function.unwind_table) = (self.flag(), self.flag());
        function.personality = self.maybe(Self::entity);
        (function.no_optimise, function.no_builtin, function.no_merge) =
            (self.flag(), self.flag(), self.flag());
        (function.no_tail_calls, function.null_is_valid) = (self.flag(), self.flag());
        (function.strict_align, function.no_builtins) = (self.flag(), self.some(Self::name));
        function.stack_protector = self.pick(&[
            StackProtector::Off,
            StackProtector::Buffers,
            StackProtector::Strong,
            StackProtector::All,
        ]);
        function.protected_buffer_size = self.maybe(|g| g.bits() as u32);
        function.frame_pointer = self.pick(&[
            FramePointer::Omit,
            FramePointer::Reserved,
            FramePointer::NonLeaf,
            FramePointer::All,
        ]);
        let diagnostics = [CallDiagnostic::Warning(self.name()), CallDiagnostic::Error(self.name())];
        function.diagnostic = self.maybe(|g| g.pick(&diagnostics));
        function.target_attributes = self.some(|g| (g.name(), g.name()));
        function.entry_count = self.maybe(|g| g.pick(&[0, 1, u64::MAX]));
        function.hot_count = self.maybe(|g| g.pick(&[2, u64::MAX]));
        let signature = self.signature();
        EntityData::new(self.program.types().function(signature), EntityKind::Function(function))
    }

    /// Adds entities of every kind, and returns the functions that are to have graphs.
    fn make_entities(&mut self) -> Vec<Entity> {
        use Linkage::*;
        let mut global = Global::default();
        global.initialiser = self.maybe(Self::constant);
        (global.read_only, global.thread_local) = (self.flag(), self.flag());
        global.tls_model = self.pick(&[
            TlsModel::GeneralDynamic,
            TlsModel::LocalDynamic,
            TlsModel::InitialExec,
            TlsModel::LocalExec,
        ]);
        global.externally_initialised = self.flag();
        let kinds =
            [EntityKind::Global(global), EntityKind::Alias(self.constant()), EntityKind::Field(self.ty(), 2)];
        let mut all = Vec::from(kinds.map(|kind| EntityData::new(self.ty(), kind)));
        all.extend([self.function(), self.function(), self.function()]);
        for mut data in all {
            let linkages = [
                External,
                Internal,
                Private,
                Weak,
                WeakOdr,
                LinkOnce,
                LinkOnceOdr,
                Common,
                AvailableExternally,
            ];
            data.linkage = self.pick(&linkages);
            data.visibility = self.pick(&[Visibility::Default, Visibility::Hidden, Visibility::Protected]);
            (data.dso_local, data.unnamed_address, data.retained) = (self.flag(), self.flag(), self.flag());
            (data.align, data.location, data.interposable) =
                (self.maybe(Self::align), self.location(), self.flag());
            (data.section, data.comdat) = (self.maybe(Self::name), self.maybe(Self::name));
            data.linker_retained = self.flag();
            let name = self.name();
            self.entities.push(self.program.add_entity(name, data));
        }
        let hook = |g: &mut Self| {
            let mut hook = Hook::new(g.entity(), g.bits() as u16);
            hook.key = g.maybe(Self::entity);
            hook
        };
        (self.program.constructors, self.program.destructors) = (self.some(hook), self.some(hook));
        self.entities[self.entities.len() - 2..].to_vec()
    }

    fn order(&mut self) -> MemoryOrder {
        use MemoryOrder::*;
        self.pick(&[Relaxed, Acquire, Release, AcquireRelease, Sequential])
    }

    fn access(&mut self) -> Access {
        let mut access = Access::new(self.mode(), self.align());
        (access.volatile, access.order) = (self.flag(), self.maybe(Self::order));
        access.tag = self.maybe(|g| g.pick(&g.tags.clone()));
        access
    }

    fn bulk_access(&mut self) -> BulkAccess {
        let mut access = BulkAccess::new(self.align());
        (access.volatile, access.may_overlap, access.inline) = (self.flag(), self.flag(), self.flag());
        access
    }

    fn storage(&mut self) -> Storage {
        let make = if self.flag() { Storage::stack } else { Storage::heap };
        make(self.ty(), self.align())
    }

    fn call_site(&mut self) -> CallSite {
        let clause = |g: &mut Self| {
            let clauses =
                [Clause::Catch(g.maybe(Self::entity)), Clause::Filter(g.some(Self::entity)), Clause::Cleanup];
            g.pick(&clauses)
        };
        let mut site = CallSite::new(self.ty());
        CallRules::all().iter().for_each(|rule| site.rules.set(rule, self.flag()));
        (site.tail, site.no_unwind, site.returns_twice) = (self.flag(), self.flag(), self.flag());
        site.clauses = self.maybe(|g| Arc::new(g.some(clause)));
        site.callees = self.maybe(|g| Arc::new(g.some(Self::entity)));
        site
    }

    fn output(&mut self) -> Output {
        use Output::*;
        let index = self.below(3) as u32;
        self.pick(&[Memory, Value(index), True, False, Target(index), Regular, Exception, Thrown, Selector])
    }

    fn op(&mut self, opcode: Opcode) -> Op {
        let sign = self.pick(&[Sign::Signed, Sign::Unsigned]);
        match opcode {
            Opcode::Proj => Op::Proj(self.output()),
            Opcode::Cond => Op::Cond(self.maybe(|g| Probability::new(g.below(65536) as f64 / 65535.0))),
            Opcode::Switch => {
                let mut table = SwitchTable::new(self.some(|g| (g.any_scalar(), g.below(4) as u32)));
                table.weights = self.some(|g| g.bits() as u32);
                Op::Switch(Arc::new(table))
            }
            Opcode::Call => Op::Call(self.call_site()),
            Opcode::Const => Op::Const(self.any_scalar()),
            Opcode::SymConst => Op::SymConst(self.symbol()),
            Opcode::MulHigh => Op::MulHigh(sign),
            Opcode::Div => Op::Div(sign),
            Opcode::Mod => Op::Mod(sign),
            Opcode::Math => Op::Math(self.pick(MathFunction::ALL)),
            Opcode::Custom => {
                Op::Custom(self.pick(&[crate::custom::saturating_add(), crate::custom::smaller(Mode::I8)]))
            }
            Opcode::Cmp => Op::Cmp(self.pick(Relation::ALL)),
            Opcode::IntToFloat => Op::IntToFloat(sign),
            Opcode::FloatToInt => Op::FloatToInt(sign),
            Opcode::Extract => Op::Extract(self.bits() as u32),
            Opcode::Insert => Op::Insert(self.bits() as u32),
            Opcode::Sel => Op::Sel(self.entity()),
            Opcode::SelElement => Op::SelElement(self.ty()),
            Opcode::SelMethod => Op::SelMethod(self.entity()),
            Opcode::InstOf => Op::InstOf(self.ty()),
            Opcode::Cast => Op::Cast(self.ty()),
            Opcode::Slot => Op::Slot(self.storage()),
            Opcode::Load => Op::Load(self.access()),
            Opcode::Store => Op::Store(self.access()),
            Opcode::CopyMemory => Op::CopyMemory(self.bulk_access()),
            Opcode::FillMemory => Op::FillMemory(self.bulk_access()),
            Opcode::Alloc => Op::Alloc(self.storage()),
            Opcode::AtomicUpdate => {
                use Update::*;
                let update = self.pick(&[Exchange, Add, Sub, And, Nand, Or, Xor, Min(sign), Max(sign)]);
                Op::AtomicUpdate(AtomicAccess::new(update, self.access()))
            }
            Opcode::CompareExchange => Op::CompareExchange(self.access()),
            Opcode::ObjectSize => {
                let mut query = SizeQuery::default();
                (query.minimum, query.null_is_unknown, query.dynamic) =
                    (self.flag(), self.flag(), self.flag());
                Op::ObjectSize(query)
            }
            Opcode::Fence => Op::Fence(self.order()),
            Opcode::VaArg => Op::VaArg(self.ty()),
            Opcode::Asm => {
                let mut assembly = InlineAssembly::new(self.name(), self.name(), self.some(Self::mode));
                assembly.pointees = self.some(Self::ty);
                (assembly.intel_syntax, assembly.align_stack) = (self.flag(), self.flag());
                Op::Asm(Arc::new(assembly))
            }
            _ => plain_op(opcode),
        }
    }

    /// Adds a node of this opcode that has no inputs yet, and what makes its line in a listing unusual.
    fn add_node(&mut self, graph: &mut Graph, opcode: Opcode, blocks: &[Node]) -> Node {
        let op = self.op(opcode);
        let usual = match (&op, opcode.shape().mode) {
            (Op::Const(value), _) => value.mode(),
            (Op::SymConst(_), _) => Mode::Ptr,
            (_, Expect::Tuple) => Mode::Tuple,
            _ => Mode::Control,
        };
        let (mode, block) = (self.maybe(Self::mode).unwrap_or(usual), self.maybe(|g| g.pick(blocks)));
        graph.set_current_location(self.location());
        let node = graph.new_node(op.clone(), mode, block, &[]);
        for output in self.some(Self::output).into_iter().filter(|_| usual == Mode::Tuple) {
            graph.set_current_location(self.location());
            let proj = graph.new_proj(node, output, self.mode());
            graph.set_source_name(proj, self.maybe(Self::name));
        }
        graph.set_source_name(node, self.maybe(Self::name));
        if self.below(4) == 0 {
            graph.new_node(op, mode, None, &[]);
        }
        node
    }

    fn graph(&mut self, function: Entity, shuffled: bool) -> Graph {
        let mut graph = Graph::new(function);
        let mut doomed: Vec<Node> = (0..20).map(|_| graph.unknown(Mode::I8)).collect();
        if shuffled {
            graph.kill_all(&std::mem::take(&mut doomed));
        }
        let mut blocks = vec![graph.start_block(), graph.end_block()];
        blocks.extend([(); 4].map(|()| graph.new_block(&[])));
        let structural = [Opcode::Block, Opcode::Start, Opcode::End];
        let opcodes = Opcode::ALL.iter().filter(|opcode| !structural.contains(opcode));
        let opcodes =
            opcodes.chain(&[Opcode::Const, Opcode::Const, Opcode::SymConst, Opcode::Phi, Opcode::Phi]);
        let mut users: Vec<Node> =
            opcodes.map(|&opcode| self.add_node(&mut graph, opcode, &blocks)).collect();
        users.extend(blocks);
        let mut nodes: Vec<Node> = graph.nodes().filter(|node| !doomed.contains(node)).collect();
        nodes.sort_by_key(|&node| graph.number(node));
        let mut wiring: Vec<_> =
            users.into_iter().map(|user| (user, self.some(|g| g.pick(&nodes)))).collect();
        if shuffled {
            wiring.reverse();
        }
        wiring.iter().for_each(|(user, inputs)| graph.set_inputs(*user, inputs));
        doomed.extend(self.maybe(|_| graph.unknown(Mode::I8)));
        graph.kill_all(&doomed);
        graph.set_folding(self.flag());
        if self.flag() {
            graph.set_backedges(nodes.iter().copied().filter(|_| self.flag()));
        }
        if self.flag() {
            graph.mark_placed();
        }
        graph
    }
}
