//! For a scalar subscript in a mapped section, as in `a(:, j, k)`, flang 22 records an extent of 1
//! in place of the array's. It then computes the section's address from those extents.

use crate::fir;
use crate::mlir::{Builder, Operation};
use crate::openmp::{self, bounds};

pub fn fix_scalar_subscripts(module: Operation) {
    for item in module.find_all("omp.map.info") {
        let mut dimensions = openmp::list_bounds(item);
        // The last extent has no part in an address.
        dimensions.pop();
        for (index, dimension) in dimensions.into_iter().enumerate() {
            let operands = dimension.operands();
            let is_scalar = operands[bounds::LOWER] == operands[bounds::UPPER]
                && fir::as_constant_integer(operands[bounds::EXTENT]) == Some(1);
            if !is_scalar {
                continue;
            }
            let (builder, variable) =
                (Builder::before(item), fir::get_variable(item.operands()[0]));
            let extent =
                builder.build_if_present(variable, &[operands[bounds::EXTENT]], |builder| {
                    vec![builder.build_dimension(builder.build_descriptor(variable), index)[1]]
                });
            builder.move_operation(dimension);
            dimension.set_operand(bounds::EXTENT, extent[0]);
        }
    }
}
