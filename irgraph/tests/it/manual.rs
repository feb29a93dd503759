//! The manual's table of operations is derived from their declarations.

use std::fs;

use firth_irgraph::{Input, Opcode, Outputs};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/operations.md");
const HEADER: &str = "| Operation | Inputs | Results | Place | Meaning |\n|---|---|---|---|---|\n";

fn inputs(opcode: Opcode) -> String {
    let shape = opcode.shape();
    let describe = |input: &Input| format!("`{}`: {:?}", input.name, input.expect);
    let rest = shape.rest.iter().map(|input| describe(input) + "…");
    shape.inputs.iter().map(describe).chain(rest).collect::<Vec<_>>().join(", ")
}

fn results(opcode: Opcode) -> String {
    let shape = opcode.shape();
    let groups: Vec<String> = shape.outputs.iter().map(|group: &Outputs| format!("{group:?}")).collect();
    if groups.is_empty() { format!("{:?}", shape.mode) } else { format!("({})", groups.join(", ")) }
}

fn row(opcode: Opcode) -> String {
    let place = match opcode {
        Opcode::Block => "",
        _ if opcode.is_floating() => "floating",
        _ if opcode.is_terminator() => "ends its block",
        _ => "pinned",
    };
    let commutes = if opcode.is_commutative() { " It commutes." } else { "" };
    let meaning = opcode.shape().doc.replace('|', "\\|");
    format!("| `{opcode}` | {} | {} | {place} | {meaning}{commutes} |\n", inputs(opcode), results(opcode))
}

#[test]
fn the_table_of_operations_is_current() {
    let page = fs::read_to_string(PAGE).unwrap().replace("\r\n", "\n");
    let (prose, table) = page.split_once(HEADER).expect("the page ends with the table");
    let wanted: String = Opcode::ALL.iter().copied().map(row).collect();
    if std::env::var_os("FIRTH_REFRESH").is_some() {
        return fs::write(PAGE, [prose, HEADER, &wanted].concat()).unwrap();
    }
    assert!(table == wanted, "docs/operations.md is stale: run this test with FIRTH_REFRESH=1");
}
