//! A character variable is not a scalar in OpenMP's sense, so a target region maps it `tofrom` by
//! default. flang 22 makes it `firstprivate`, and so loses what the region assigns to it.

use crate::fir;
use crate::mlir::{Builder, Operation, Value};
use crate::openmp;
use crate::source::Directive;

const FLAGS: &str = "to|from|implicit";

pub fn map_assigned_variables(module: Operation) {
    for construct in module.find_all("omp.target") {
        // Only the source tells an implicit clause from an explicit one.
        let is_implicit = |argument: Value| {
            let name = argument
                .users()
                .first()
                .map(|it| it.get_name_attribute("uniq_name"))
                .unwrap_or_default();
            Directive::parse(construct, &Directive::read_source_lines(construct)).is_some_and(
                |directive| {
                    directive.list_items("defaultmap").is_empty()
                        && !directive
                            .list_items("private")
                            .iter()
                            .any(|it| name.ends_with(&format!("E{it}")))
                },
            )
        };
        let needs_map =
            |argument| is_character(argument) && may_be_assigned(argument) && is_implicit(argument);
        for (item, argument) in openmp::list_target_maps(construct) {
            if openmp::has_map_flag(item, "implicit") && needs_map(argument) {
                openmp::set_map_kind(item, FLAGS, "ByRef");
            }
        }
        openmp::replace_target_privates(construct, |variable, argument, _| {
            let build_map = || {
                Builder::before(construct).build_map(
                    variable,
                    fir::get_pointee_type(variable),
                    &[],
                    FLAGS,
                )
            };
            needs_map(argument).then(|| openmp::add_target_map(construct, build_map()))
        });
    }
}

fn is_character(address: Value) -> bool {
    address
        .get_type()
        .to_string()
        .starts_with("!fir.ref<!fir.char<")
}

fn may_be_assigned(address: Value) -> bool {
    address.users().into_iter().any(|user| match user.name() {
        "hlfir.declare" if user.print_attribute("fortran_attrs").contains("intent_in>") => false,
        "hlfir.declare" | "hlfir.designate" | "fir.convert" | "fir.emboxchar" | "fir.embox" => {
            user.results().into_iter().any(may_be_assigned)
        }
        "hlfir.assign" => user.operands()[1] == address,
        name => name == "fir.call",
    })
}
