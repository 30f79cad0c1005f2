//! flang 22 allocates the allocatable components of a private variable, and never frees them. Each
//! thread of each launch would leak its copy from the device's heap.

use crate::fir;
use crate::mlir::{Builder, Operation, Value};
use crate::openmp::privatizer::{DEALLOC, INIT};

pub fn free_allocatable_components(module: Operation) {
    for recipe in module
        .body()
        .operations()
        .into_iter()
        .filter(|it| it.is("omp.private"))
    {
        let text = recipe.print_attribute("type");
        let data = fir::get_described_type(&text).unwrap_or(&text);
        let (_, element) = fir::split_array_type(fir::strip_reference(data));
        let is_pointer = fir::unwrap_type(data, &["ptr"]).is_some();
        let Some(init) = recipe.get_blocks(INIT).pop() else {
            continue;
        };
        if is_pointer || !element.contains("<!fir.heap<") {
            continue;
        }
        match recipe.get_blocks(DEALLOC).pop() {
            None => {
                let block = recipe.append_block(DEALLOC, &[init.arguments()[0].get_type()]);
                let builder = Builder::at_end(block);
                build_destroy(module, builder, block.arguments()[0]);
                builder.build("omp.yield", &[], &[]);
            }
            // The variable itself is on the heap, and is freed if it is allocated.
            Some(block) => {
                let frees = block
                    .operations()
                    .into_iter()
                    .flat_map(|it| it.find_all("fir.freemem"));
                for free in frees {
                    build_destroy(module, Builder::before(free), block.arguments()[0]);
                }
            }
        }
    }
}

fn build_destroy(module: Operation, builder: Builder, variable: Value) {
    let descriptor = builder.build_convert(builder.build_descriptor(variable), "!fir.box<none>");
    builder.build_call(
        module,
        "_FortranADestroyWithoutFinalization",
        &[descriptor],
        &[],
    );
}
