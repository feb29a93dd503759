//! An alias analysis that every built-in pass consults, with its tests and the whole command line:
//!
//! ```sh
//! cargo test --example alias_oracle
//! cargo run --example alias_oracle -- measure prog.c --variant strides,O2
//! ```

use firth::prelude::*;

/// Tells `a[2 * i]` from `a[2 * j + 1]`, by the low bits of their distances from `a`.
struct Strides;

/// An address as a pointer, plus some multiple of `1 << stride_bits`, plus a remainder.
struct Strided {
    pointer: Node,
    stride_bits: u32,
    remainder: u64,
}

fn strided(query: &Query, bytes: &Footprint) -> Option<Strided> {
    let ops::Offset { base, offset, .. } = query.graph.view(bytes.base)?;
    let known = query.analysis::<AllKnownBits>().of(query.graph, offset);
    // Addresses wrap, so a stride says something only if it divides their number.
    let stride_bits = (known.zero_mask() | known.one_mask()).trailing_ones().min(16);
    Some(Strided {
        pointer: base,
        stride_bits,
        remainder: known.one_mask().wrapping_add_signed(bytes.offset),
    })
}

fn are_apart(query: &Query, first: &Footprint, second: &Footprint) -> Option<bool> {
    let (a, b) = (strided(query, first)?, strided(query, second)?);
    let stride = 1 << a.stride_bits.min(b.stride_bits);
    let gap = b.remainder.wrapping_sub(a.remainder) % stride;
    Some(a.pointer == b.pointer && first.size? <= gap && second.size? <= stride - gap)
}

impl AliasOracle for Strides {
    fn may_alias(&self, query: &Query, first: &Footprint, second: &Footprint) -> bool {
        are_apart(query, first, second) != Some(true)
    }
}

fn strides() -> Pass {
    let oracle = Oracle::aliases("strides", "Tells interleaved elements apart", |_program| Strides);
    oracle.using::<AllKnownBits>().into()
}

fn main() -> std::process::ExitCode {
    let mut registry = Registry::default();
    registry.register(strides());
    firth::cli::main(registry)
}

#[cfg(test)]
mod tests {
    use firth::testkit::check::Check;

    use super::*;

    /// `a[2 * i] = 7; a[2 * j + 1] = 9; return a[2 * i];`, where `BYTES` is 4.
    const INTERLEAVED: &str = "firth 2
        function @f: fn(ptr, i32, i32) -> i32 {
        block %entry
          (memory %m0, value 0 %a: ptr, value 1 %i: i32, value 2 %j: i32) = Start
          %eight_i: i32 = Shl %i, i32 3
          %eight_j: i32 = Shl %j, i32 3
          %first: ptr = Offset %a, %eight_i
          %pair: ptr = Offset %a, %eight_j
          %second: ptr = Offset %pair, i32 BYTES
          (memory %m1) = Store(mode i32, align 1) %m0, %first, i32 7
          (memory %m2) = Store(mode i32, align 1) %m1, %second, i32 9
          (memory %m3, value 0 %x: i32) = Load(mode i32, align 1) %m2, %first
          Return %m3, %x
        }";

    fn loads_left(passes: &str, bytes: &str) -> usize {
        let mut program = Program::from_text("f.fir", &INTERLEAVED.replace("BYTES", bytes)).unwrap();
        let mut registry = Registry::default();
        registry.register(strides());
        Driver::default().run(&Pipeline::parse(passes, &registry).unwrap(), &mut program).unwrap();
        program.graphs().iter().flat_map(|graph| graph.nodes_of([Opcode::Load])).count()
    }

    #[test]
    fn it_lets_forward_loads_remove_a_load() {
        assert_eq!(loads_left("forward-loads", "4"), 1);
        assert_eq!(loads_left("strides,forward-loads", "4"), 0);
    }

    #[test]
    fn a_load_that_may_be_overwritten_stays() {
        for bytes in ["3", "5", "8", "-8"] {
            assert_eq!(loads_left("strides,forward-loads", bytes), 1, "{bytes}");
        }
    }

    #[test]
    fn the_passes_of_o2_stay_right_with_it() {
        // It seldom makes a difference to a generated program, so the check varies this one.
        let program = Program::from_text("f.fir", &INTERLEAVED.replace("BYTES", "4")).unwrap();
        Check::default().cases(32).program(program).pass(strides()).unwrap();
    }
}
