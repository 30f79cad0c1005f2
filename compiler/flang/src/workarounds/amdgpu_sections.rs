//! For AMD's GPUs, flang 22 emits invalid LLVM IR for `sections`. This makes it a worksharing loop that
//! has one iteration for each section.

use crate::fir::Predicate;
use crate::mlir::{Builder, Operation};

/// The operand segment of `omp.sections`. flang uses no other.
const REDUCTION: usize = 3;

pub fn convert_to_loops(module: Operation) {
    for construct in module.find_all("omp.sections") {
        let mut sections = construct.body().operations();
        sections.retain(|it| it.is("omp.section"));
        let builder = Builder::before(construct);
        let [one, count] = [1, sections.len() as i64].map(|it| builder.build_integer(it, "i32"));
        let variables = construct.get_segment(REDUCTION);
        let wrapper = builder.build_segmented(
            "omp.wsloop",
            &[&[], &[], &[], &[], &[], &variables, &[]],
            &[],
            1,
        );
        for name in ["nowait", "reduction_syms", "reduction_byref"] {
            construct
                .get_attribute(name)
                .map(|value| wrapper.set_attribute(name, value));
        }
        let copies =
            wrapper.append_block(0, &Vec::from_iter(variables.iter().map(|it| it.get_type())));
        let nest =
            Builder::at_end(copies).build_with_regions("omp.loop_nest", &[one, count, one], &[], 1);
        let body = nest
            .set_parsed_attribute("loop_inclusive", "unit")
            .append_block(0, &[one.get_type()]);
        let builder = Builder::at_end(body);
        for (section, number) in sections.into_iter().zip(1..) {
            for (argument, copy) in section
                .body()
                .arguments()
                .into_iter()
                .zip(copies.arguments())
            {
                argument.replace_uses_with(copy);
                section.body().erase_argument(argument);
            }
            let is_chosen = builder.build_compare(
                Predicate::Equal,
                body.arguments()[0],
                builder.build_integer(number, "i32"),
            );
            builder.build_if(is_chosen, &[], |builder| {
                builder.build_inline_region(section);
                Vec::new()
            });
        }
        builder.build("omp.yield", &[], &[]);
        construct.erase();
    }
}
