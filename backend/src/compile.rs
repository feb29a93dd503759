//! Compiling a whole program. Only [`code_generator`] names a target: the rest goes through [`Backend`].

use firth_irgraph::{Entity, Graph, Linkage, Program, Target, Visibility};
use firth_transform::{Driver, Failure, Pass, guard_hierarchies, program_lowerings};

use crate::arm32::Arm32;
use crate::atomics::LowerAtomics;
use crate::call_checks::Warning;
use crate::object::FileOptions;
use crate::phases::Phases;
use crate::target::Backend;
use crate::x86_64::X86Backend;
use crate::{Cpu, EmitError, Listing, Options};

/// Why a program could not be compiled.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Firth cannot generate code for the program's target.
    #[error("Firth has no back end for {0}: write LLVM IR with `firth opt --emit llvm`, and compile that")]
    NoBackend(Target),
    /// The program as a whole asks for something that the back end cannot give. The message names it.
    #[error("{0}")]
    Unsupported(String),
    /// A lowering or a phase failed.
    #[error(transparent)]
    Pass(#[from] Failure),
    /// The file cannot be written.
    #[error(transparent)]
    Emit(#[from] EmitError),
}

/// What [`compile_with_warnings`] gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Compiled {
    /// The object or the assembly.
    pub bytes: Vec<u8>,
    /// What the program's author should be told, in the order of the functions.
    pub warnings: Vec<Warning>,
}

/// Compiles a program for its target, by default to an object, with its functions in parallel on the current rayon
/// pool. The result is the same on any number of threads, but each release may choose other instructions.
///
/// The driver times, verifies and observes the lowerings and the phases; it does not optimise the program. A panic in
/// one of them, or in a part of the back end that you have replaced, becomes an [`Error::Pass`].
///
/// ```
/// use firth_backend::{Format, Options, compile};
/// use firth_irgraph::{Builder, Program, Signature};
///
/// let mut program = Program::default();
/// let int = program.types().int(32);
/// let function = program.add_function("square", Signature::new([int], Some(int)));
/// let mut b = Builder::new(&program, function);
/// let x = b.parameter(0);
/// let product = b.mul(x, x);
/// b.ret(Some(product));
/// program.set_graph(b.finish());
///
/// let mut options = Options::default();
/// options.format = Format::Assembly;
/// let text = String::from_utf8(compile(program, &options, &Default::default())?)?;
/// assert!(text.contains("mul"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn compile(program: Program, options: &Options, driver: &Driver) -> Result<Vec<u8>, Error> {
    compile_with_warnings(program, options, driver).map(|compiled| compiled.bytes)
}

/// Does what [`compile`] does, and also reports each call that is left of a function with a
/// [warning](firth_irgraph::CallDiagnostic::Warning).
pub fn compile_with_warnings(
    program: Program,
    options: &Options,
    driver: &Driver,
) -> Result<Compiled, Error> {
    code_generator(program.target(), options)?.compile(program, options, driver)
}

/// The code that [`compile`] gives each of these functions, as a listing. One without a graph, or that is named
/// a second time, is left out.
///
/// ```
/// use firth_irgraph::{Builder, Program, Signature};
///
/// let mut program = Program::default();
/// let function = program.add_function("nothing", Signature::default());
/// let mut b = Builder::new(&program, function);
/// b.ret(None);
/// program.set_graph(b.finish());
/// let listings = firth_backend::list(program, &[function], &Default::default(), &Default::default())?;
/// assert_eq!(listings[0].function.as_bytes(), b"nothing");
/// assert!(!listings[0].to_string().is_empty());
/// # Ok::<(), firth_backend::Error>(())
/// ```
pub fn list(
    program: Program,
    functions: &[Entity],
    options: &Options,
    driver: &Driver,
) -> Result<Vec<Listing>, Error> {
    code_generator(program.target(), options)?.list(program, functions, options, driver)
}

/// Whether [`compile`] generates code for this target.
pub fn has_back_end(target: Target) -> bool {
    code_generator(target, &Options::default()).is_ok()
}

/// Chooses the back end.
fn code_generator(target: Target, options: &Options) -> Result<Box<dyn CodeGenerator>, Error> {
    match target {
        Target::Arm32 => Ok(Box::new(Arm32::new(options.cpu))),
        Target::X86_64 if options.cpu != Cpu::Generic => {
            Err(Error::Unsupported(format!("the core `{}` is not one of {target}", options.cpu)))
        }
        Target::X86_64 => Ok(Box::new(X86Backend::default())),
        other => Err(Error::NoBackend(other)),
    }
}

/// A real machine function, for the tests of the neutral phases.
#[cfg(test)]
pub(crate) fn select_for_test(
    declarations: &firth_irgraph::Declarations,
    graph: &Graph,
    flow: crate::machine::Flow,
) -> crate::machine::MachineFunction {
    use crate::target::LoweredFunction;

    let attributes = &Default::default();
    let function =
        LoweredFunction { declarations, graph, attributes, flow, optimise: true, names_nodes: false };
    Arm32::new(Default::default()).select(function).unwrap().machine
}

/// All the phases of a [`Backend`] together. It hides the back end's types, so that one can be chosen at run time.
trait CodeGenerator {
    fn compile(&self, program: Program, options: &Options, driver: &Driver) -> Result<Compiled, Error>;

    fn list(
        &self,
        program: Program,
        functions: &[Entity],
        options: &Options,
        driver: &Driver,
    ) -> Result<Vec<Listing>, Error>;
}

impl<B: Backend> CodeGenerator for B {
    fn compile(&self, mut program: Program, options: &Options, driver: &Driver) -> Result<Compiled, Error> {
        let driver = &lower_program(self, &mut program, options, driver)?;
        let (declarations, graphs) = program.split_mut();
        let graphs: Vec<Graph> = declarations
            .entities()
            .filter(|&entity| declarations.entity(entity).linkage != Linkage::AvailableExternally)
            .filter_map(|entity| graphs.remove(entity))
            .collect();
        let phases = Phases::new(self, declarations, options, driver)?;
        let generated = driver.in_batches(declarations, graphs, |batch| phases.assemble(batch))?;

        let mut functions = Vec::with_capacity(generated.len());
        let mut warnings = Vec::new();
        for function in generated {
            functions.push(function.code);
            warnings.extend(function.warnings);
        }
        let &Options { format, function_sections, data_sections, .. } = options;
        let file = FileOptions { format, function_sections, data_sections };
        let bytes = self.write(declarations, functions, &file)?;
        Ok(Compiled { bytes, warnings })
    }

    fn list(
        &self,
        mut program: Program,
        functions: &[Entity],
        options: &Options,
        driver: &Driver,
    ) -> Result<Vec<Listing>, Error> {
        let driver = &lower_program(self, &mut program, options, driver)?;
        let (declarations, graphs) = program.split_mut();
        let phases = Phases::new(self, declarations, options, driver)?.naming_nodes();
        let graphs: Vec<Graph> = functions.iter().filter_map(|&function| graphs.remove(function)).collect();
        let listings = driver.in_batches(declarations, graphs, |batch| {
            phases
                .generate(batch)
                .convert(|finished, _| Ok(Backend::list(self, declarations, &finished.code)))
        })?;
        Ok(listings.into_iter().collect::<Result<_, _>>()?)
    }
}

/// Runs the lowerings that add entities, and so cannot be part of one function's task. Returns the driver for those
/// tasks, whose oracles have studied the result.
fn lower_program<'a, B: Backend>(
    backend: &B,
    program: &mut Program,
    options: &Options,
    driver: &Driver<'a>,
) -> Result<Driver<'a>, Error> {
    let (bits, word_bits) = (program.data_layout().pointer_bits, program.target().description().word_bits);
    if bits != word_bits {
        return Err(Error::Unsupported(format!("addresses have {bits} bits, not {word_bits}")));
    }
    backend.check_program(program).map_err(Error::Unsupported)?;
    let mut passes = program_lowerings();
    let atomics = LowerAtomics { widest: B::WIDEST_ATOMIC, has_update: B::has_atomic_update };
    if atomics.has_work(program) {
        passes.push(Pass::program(atomics));
    }
    options.apply_edits(&mut passes)?;
    driver.run(&passes.into_iter().collect(), program)?;
    guard_hierarchies(program);
    distrust_foreign_functions(program);
    Ok(driver.advised_on(program)?)
}

/// Front ends mark every function `dso_local` in position-dependent code. They count on its absolute address, for
/// which the linker makes the entry in the PLT the function's address in all modules. The linker does not do that for
/// a distance from `pc`, so a function that a shared library may define must be found through the GOT.
fn distrust_foreign_functions(program: &mut Program) {
    let may_be_foreign = |&entity: &Entity| {
        let data = program.entity(entity);
        let is_elsewhere = !program.is_defined(entity) || data.linkage == Linkage::AvailableExternally;
        data.dso_local
            && data.as_function().is_some()
            && data.visibility == Visibility::Default
            && is_elsewhere
    };
    let foreign: Vec<Entity> = program.entities().filter(may_be_foreign).collect();
    for function in foreign {
        program.entity_mut(function).dso_local = false;
    }
}
