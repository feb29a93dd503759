//! The one file: markup, styles, scripts and data.

use firth_backend::ListedLine;
use serde::Serialize;

use super::history::{History, State, Step, Version};
use super::sources::{self, Source};

const MARKUP: &str = include_str!("../../trace/page.html");
const STYLES: &str = include_str!("../../trace/page.css");
/// They share one scope. Only the last does anything when it is loaded.
const SCRIPTS: &[&str] = &[
    include_str!("../../trace/dom.js"),
    include_str!("../../trace/graph_state.js"),
    include_str!("../../trace/history.js"),
    include_str!("../../trace/comparison.js"),
    include_str!("../../trace/rows.js"),
    include_str!("../../trace/listing.js"),
    include_str!("../../trace/ranks.js"),
    include_str!("../../trace/layered.js"),
    include_str!("../../trace/epochs.js"),
    include_str!("../../trace/node_layout.js"),
    include_str!("../../trace/block_layout.js"),
    include_str!("../../trace/shapes.js"),
    include_str!("../../trace/painter.js"),
    include_str!("../../trace/camera.js"),
    include_str!("../../trace/picture.js"),
    include_str!("../../trace/code.js"),
    include_str!("../../trace/details.js"),
    include_str!("../../trace/search.js"),
    include_str!("../../trace/address.js"),
    include_str!("../../trace/splitters.js"),
    include_str!("../../trace/steps.js"),
    include_str!("../../trace/main.js"),
];

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Data<'a> {
    function: &'a str,
    max_nodes: usize,
    max_blocks: usize,
    versions: Vec<&'a Version>,
    states: &'a [State],
    steps: &'a [Step],
    sources: Vec<Source>,
    code: Vec<CodeLine<'a>>,
}

/// A line of the final assembly.
#[derive(Serialize)]
struct CodeLine<'a> {
    text: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    node: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    purpose: Option<&'static str>,
}

fn code_line(line: &ListedLine) -> CodeLine<'_> {
    CodeLine { text: &line.text, node: line.node, purpose: line.purpose.caption() }
}

pub(super) fn write(history: &History) -> String {
    let mut versions: Vec<(&Version, &usize)> = history.versions.iter().collect();
    versions.sort_unstable_by_key(|&(_, position)| position);
    let lines = history.code.iter().flat_map(|listing| &listing.blocks).flat_map(|block| &block.lines);
    let data = Data {
        function: &history.function,
        max_nodes: history.options.max_nodes,
        max_blocks: history.options.max_blocks,
        versions: versions.into_iter().map(|(version, _)| version).collect(),
        states: &history.states,
        steps: &history.steps,
        sources: sources::quote(history),
        code: lines.map(code_line).collect(),
    };
    // Without a `<`, nothing in the data can end its element. It goes in last, so nothing in it is replaced.
    let json = serde_json::to_string(&data).expect("no map is among the data").replace('<', "\\u003c");
    MARKUP
        .replacen("/* styles */", STYLES, 1)
        .replacen("/* scripts */", &SCRIPTS.concat(), 1)
        .replacen("\"data\"", &json, 1)
}
