//! Building and reading descriptors.

use super::{get_described_type, get_pointee_type, get_rank, split_array_type, strip_reference};
use crate::mlir::{Builder, Operation, Value};

impl Builder {
    /// `shape` has a value for an array.
    pub fn build_embox(self, address: Value, shape: &[Value]) -> Value {
        let box_type = self.parse_type(&format!("!fir.box<{}>", get_pointee_type(address)));
        self.build_segmented(
            "fir.embox",
            &[&[address], shape, &[], &[], &[]],
            &[box_type],
            0,
        )
        .result()
    }

    /// Returns a descriptor of `variable`, which is present.
    pub fn build_descriptor(self, variable: Value) -> Value {
        // Only a declaration's first result has the extents of an explicit-shape array.
        let variable = variable
            .get_definition_if("hlfir.declare")
            .map_or(variable, Operation::result);
        let text = variable.get_type().to_string();
        if get_described_type(&text).is_some() {
            return if strip_reference(&text) == text {
                variable
            } else {
                self.build_load(variable)
            };
        }
        let (extents, _) = split_array_type(strip_reference(&text));
        let extents = extents
            .into_iter()
            .map(|it| self.build_index(it.expect("the shape is constant")));
        let extents = Vec::from_iter(extents);
        let shape = (!extents.is_empty()).then(|| {
            let shape_type = self.parse_type(&format!("!fir.shape<{}>", extents.len()));
            self.build("fir.shape", &extents, &[shape_type]).result()
        });
        self.build_embox(variable, shape.as_slice())
    }

    /// Returns the lower bound, the extent, and the stride in bytes.
    pub fn build_dimension(self, descriptor: Value, dimension: usize) -> [Value; 3] {
        let dimension = self.build_index(dimension as i64);
        let query = self.build(
            "fir.box_dims",
            &[descriptor, dimension],
            &[dimension.get_type(); 3],
        );
        std::array::from_fn(|index| query.results()[index])
    }

    /// The lower bound that the source gives `variable`, which `descriptor` describes.
    pub fn build_lower_bound(self, variable: Value, descriptor: Value, dimension: usize) -> Value {
        let shape = variable.get_definition().and_then(|it| {
            it.operands().into_iter().find_map(|operand| {
                operand
                    .get_definition()
                    .filter(|it| it.is_any(&["fir.shape", "fir.shape_shift", "fir.shift"]))
            })
        });
        match shape {
            Some(shape) if shape.is("fir.shift") => {
                self.build_convert(shape.operands()[dimension], "index")
            }
            Some(shape) if shape.is("fir.shape_shift") => {
                self.build_convert(shape.operands()[2 * dimension], "index")
            }
            // Only the descriptor of a pointer or an allocatable has its bounds.
            None if descriptor.get_definition_if("fir.load").is_some() => {
                self.build_dimension(descriptor, dimension)[0]
            }
            _ => self.build_index(1),
        }
    }

    /// In bytes.
    pub fn build_element_size(self, descriptor: Value) -> Value {
        self.build(
            "fir.box_elesize",
            &[descriptor],
            &[self.parse_type("index")],
        )
        .result()
    }

    /// Returns the address of the first element, as an `index`.
    pub fn build_base_address(self, descriptor: Value) -> Value {
        let text = descriptor.get_type().to_string();
        let data = get_described_type(&text).expect("it is a descriptor");
        let address_type = if strip_reference(data) == data {
            &format!("!fir.ref<{data}>")
        } else {
            data
        };
        let address = self.build(
            "fir.box_addr",
            &[descriptor],
            &[self.parse_type(address_type)],
        );
        self.build_convert(address.result(), "index")
    }

    /// Returns a copy of `variable` with another address. `variable` is a descriptor, or the address
    /// of a descriptor or a `c_ptr`, which both begin with the address.
    pub fn build_with_base_address(self, variable: Value, base_address: Value) -> Value {
        let is_reference = get_pointee_type(variable) != variable.get_type();
        let copy = self.build_temporary(if is_reference {
            self.build_load(variable)
        } else {
            variable
        });
        self.build_set_base_address(copy, base_address);
        if is_reference {
            copy
        } else {
            self.build_load(copy)
        }
    }

    /// Sets the address of the first element in the descriptor at `descriptor_address`.
    pub fn build_set_base_address(self, descriptor_address: Value, base_address: Value) {
        // flang's type-based alias analysis would separate a `fir.store` from accesses of the descriptor.
        let field = self.build_convert(descriptor_address, "!llvm.ptr");
        self.build(
            "llvm.store",
            &[self.build_convert(base_address, "i64"), field],
            &[],
        );
    }

    /// Returns the address of a contiguous array or a scalar, and its size in bytes.
    pub fn build_described_range(self, descriptor: Value) -> (Value, Value) {
        let extents =
            (0..get_rank(descriptor)).map(|index| self.build_dimension(descriptor, index)[1]);
        let size = extents.fold(self.build_element_size(descriptor), |size, extent| {
            self.build_binary("arith.muli", size, extent)
        });
        (self.build_base_address(descriptor), size)
    }

    /// The same for `variable` itself, even if it is a descriptor.
    pub fn build_object_range(self, variable: Value) -> (Value, Value) {
        let text = variable.get_type().to_string();
        if get_described_type(&text).is_none() {
            return self.build_described_range(self.build_descriptor(variable));
        }
        // A descriptor has a header and three words a dimension. An addendum has two more words.
        let has_addendum = text.contains("!fir.type<") || text.contains("!fir.class<");
        let word_count = 3 + 3 * get_rank(variable) + 2 * usize::from(has_addendum);
        (
            self.build_convert(variable, "index"),
            self.build_index(8 * word_count as i64),
        )
    }
}
