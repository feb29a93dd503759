//! Tests of the `firth` command, from outside.

mod bad_input;
mod built;
mod cc;
mod command_line;
mod compile;
mod corpus;
mod debugging;
mod export;
mod files;
mod fuzz;
mod inline_assembly;
mod instruction_forms;
mod interprocedural;
mod linking;
mod manual;
mod measure;
mod programs;
mod reduce;
mod rules;
mod run;
mod scale;
mod support;
mod trace;
mod views;
