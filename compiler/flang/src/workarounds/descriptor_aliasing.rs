//! To map an assumed-shape argument, flang 22 copies its descriptor, and loads the array's address from
//! the copy. Its type-based alias analysis separates that load from the store, so the optimizer may use
//! an earlier value. This gives the load no type.

use crate::mlir::{Builder, Operation};

pub fn load_addresses_without_type(module: Operation) {
    for field in module
        .find_all("fir.box_offset")
        .into_iter()
        .filter(|it| it.print_attribute("field").starts_with('0'))
    {
        for load in field
            .result()
            .users()
            .into_iter()
            .filter(|it| it.is("fir.load"))
        {
            let builder = Builder::before(load);
            let address = builder.build(
                "llvm.load",
                &[builder.build_convert(field.result(), "!llvm.ptr")],
                &[builder.parse_type("i64")],
            );
            load.result().replace_uses_with(
                builder.build_convert(address.result(), &load.result().get_type().to_string()),
            );
            load.erase();
        }
    }
}
