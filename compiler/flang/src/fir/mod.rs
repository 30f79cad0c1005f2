//! Types, variables and common operations of flang's dialects, FIR and HLFIR.

mod descriptors;

use std::collections::{HashMap, HashSet};

use crate::lists::split_list;
use crate::mlir::{Builder, Operation, Type, Value};

/// `T`, if `text` is `!fir.NAME<T>` for one of the `names`.
pub fn unwrap_type<'a>(text: &'a str, names: &[&str]) -> Option<&'a str> {
    let (name, rest) = text.strip_prefix("!fir.")?.split_once('<')?;
    rest.strip_suffix('>').filter(|_| names.contains(&name))
}

/// What a reference refers to. Any other type is returned as it is.
pub fn strip_reference(text: &str) -> &str {
    unwrap_type(text, &["ref", "ptr", "heap"]).unwrap_or(text)
}

/// What a descriptor, or a reference to one, describes.
pub fn get_described_type(text: &str) -> Option<&str> {
    unwrap_type(strip_reference(text), &["box", "class"])
}

/// Returns the extents, each `None` unless it is constant, and the type of an element.
pub fn split_array_type(text: &str) -> (Vec<Option<i64>>, &str) {
    let (mut extents, mut rest) = (Vec::new(), unwrap_type(text, &["array"]).unwrap_or(text));
    while let Some((extent, tail)) = rest
        .split_once('x')
        .filter(|it| it.0 == "?" || it.0.parse::<i64>().is_ok())
    {
        extents.push(extent.parse().ok());
        rest = tail;
    }
    (extents, rest)
}

/// The name and the type of each component, if `text` is a reference to a derived type.
pub fn list_fields(text: &str) -> Vec<(&str, &str)> {
    let record = unwrap_type(strip_reference(text), &["type"]);
    let fields = record.and_then(|it| it.split_once('{')?.1.strip_suffix('}'));
    split_list(fields.unwrap_or_default(), ',')
        .into_iter()
        .filter_map(|it| it.split_once(':'))
        .collect()
}

/// Whether this is an integer, a real, a complex or a logical type.
pub fn is_trivial_type(text: &str) -> bool {
    !text.starts_with('!') || unwrap_type(text, &["logical"]).is_some()
}

/// The type of what `address` refers to.
pub fn get_pointee_type(address: Value) -> Type {
    (address.get_owner()).parse_type(strip_reference(&address.get_type().to_string()))
}

/// The variable whose address `address` is: its descriptor if it has one, and otherwise `address`.
pub fn get_variable(address: Value) -> Value {
    address
        .get_definition_if("fir.box_addr")
        .map_or(address, |it| it.operands()[0])
}

pub fn get_rank(variable: Value) -> usize {
    let text = variable.get_type().to_string();
    split_array_type(strip_reference(get_described_type(&text).unwrap_or(&text)))
        .0
        .len()
}

/// Whether `variable` is a pointer or an assumed-shape array that need not be contiguous.
pub fn may_have_stride(variable: Value) -> bool {
    let attributes = variable
        .get_definition()
        .map(|it| it.print_attribute("fortran_attrs"));
    get_described_type(&variable.get_type().to_string())
        .is_some_and(|it| !it.starts_with("!fir.heap"))
        && get_rank(variable) > 0
        && !attributes.is_some_and(|it| it.contains("contiguous"))
}

pub fn is_optional(variable: Value) -> bool {
    (variable.get_definition_if("hlfir.declare"))
        .is_some_and(|it| it.print_attribute("fortran_attrs").contains("optional"))
}

/// Parses an integer attribute, which may be printed with its type.
pub fn parse_integer(text: &str) -> Option<i64> {
    text.split(' ').next()?.parse().ok()
}

pub fn as_constant_integer(value: Value) -> Option<i64> {
    parse_integer(
        &value
            .get_definition_if("arith.constant")?
            .print_attribute("value"),
    )
}

/// The module's functions, variables and recipes, by name.
pub fn list_symbols(module: Operation) -> HashMap<String, Operation> {
    let operations = module.body().operations().into_iter();
    operations
        .map(|it| (it.get_name_attribute("sym_name"), it))
        .collect()
}

/// Whether `scope`, or a function that it may call, has an operation that `is_match`. A call of a
/// function in another file is a match too, unless that belongs to flang's runtime.
pub fn may_reach(
    scope: Operation,
    symbols: &HashMap<String, Operation>,
    is_match: impl Fn(Operation) -> bool,
) -> bool {
    let (mut pending, mut visited) = (scope.descendants(), HashSet::new());
    while let Some(operation) = pending.pop() {
        if is_match(operation) || operation.is("fir.dispatch") {
            return true;
        }
        if operation.is("fir.call") {
            let callee = symbols.get(&operation.get_name_attribute("callee"));
            let Some(&callee) =
                callee.filter(|it| !it.get_blocks(0).is_empty() || it.has_attribute("fir.runtime"))
            else {
                return true;
            };
            if visited.insert(callee) {
                pending.extend(callee.descendants());
            }
        }
    }
    false
}

pub fn declare_function(
    module: Operation,
    name: &str,
    parameter_types: &[Type],
    result_types: &[Type],
) -> Operation {
    let function = Builder::at_end(module.body()).build_with_regions("func.func", &[], &[], 1);
    set_signature(function, parameter_types, result_types);
    function
        .set_parsed_attribute("sym_name", &format!("\"{name}\""))
        .set_parsed_attribute("sym_visibility", "\"private\"")
}

pub fn set_signature(function: Operation, parameter_types: &[Type], result_types: &[Type]) {
    let join = |types: &[Type]| Vec::from_iter(types.iter().map(Type::to_string)).join(", ");
    function.set_parsed_attribute(
        "function_type",
        &format!("({}) -> ({})", join(parameter_types), join(result_types)),
    );
}

/// `arith.cmpi`'s numbers.
#[derive(Clone, Copy)]
pub enum Predicate {
    Equal = 0,
    Less = 2,
    LessOrEqual = 3,
}

impl Builder {
    pub fn build_integer(self, value: i64, type_name: &str) -> Value {
        let constant = self.build("arith.constant", &[], &[self.parse_type(type_name)]);
        let text = if type_name == "i1" {
            (value != 0).to_string()
        } else {
            format!("{value} : {type_name}")
        };
        constant.set_parsed_attribute("value", &text).result()
    }

    pub fn build_index(self, value: i64) -> Value {
        self.build_integer(value, "index")
    }

    pub fn build_binary(self, name: &str, left: Value, right: Value) -> Value {
        self.build(name, &[left, right], &[left.get_type()])
            .result()
    }

    pub fn build_compare(self, predicate: Predicate, left: Value, right: Value) -> Value {
        let compare = self.build("arith.cmpi", &[left, right], &[self.parse_type("i1")]);
        compare
            .set_parsed_attribute("predicate", &format!("{} : i64", predicate as u8))
            .result()
    }

    /// The number of iterations of a `do` loop, whose bounds and step are of the type `index`.
    pub fn build_trip_count(self, lower: Value, upper: Value, step: Value) -> Value {
        let span = self.build_binary(
            "arith.addi",
            self.build_binary("arith.subi", upper, lower),
            step,
        );
        self.build_binary(
            "arith.maxsi",
            self.build_binary("arith.divsi", span, step),
            self.build_index(0),
        )
    }

    pub fn build_select(self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.build(
            "arith.select",
            &[condition, then, otherwise],
            &[then.get_type()],
        )
        .result()
    }

    pub fn build_convert(self, value: Value, type_name: &str) -> Value {
        self.build("fir.convert", &[value], &[self.parse_type(type_name)])
            .result()
    }

    pub fn build_zero(self, value_type: Type) -> Value {
        self.build("fir.zero_bits", &[], &[value_type]).result()
    }

    /// flang moves it to the entry of the function or the outlined region.
    pub fn build_alloca(self, value_type: Type) -> Value {
        let address_type = self.parse_type(&format!("!fir.ref<{value_type}>"));
        let alloca = self.build_segmented("fir.alloca", &[&[], &[]], &[address_type], 0);
        alloca
            .set_attribute("in_type", value_type.to_attribute())
            .result()
    }

    /// Stores `value` in a new stack variable, and returns its address.
    pub fn build_temporary(self, value: Value) -> Value {
        let address = self.build_alloca(value.get_type());
        self.build_store(value, address);
        address
    }

    pub fn build_load(self, address: Value) -> Value {
        self.build("fir.load", &[address], &[get_pointee_type(address)])
            .result()
    }

    pub fn build_store(self, value: Value, address: Value) {
        self.build("fir.store", &[value, address], &[]);
    }

    /// Returns the address of the component `name` of `record`.
    pub fn build_component(self, record: Value, name: &str, field_type: &str) -> Value {
        let address_type = self.parse_type(&format!("!fir.ref<{field_type}>"));
        (self.build_segmented(
            "hlfir.designate",
            &[&[record], &[], &[], &[], &[], &[]],
            &[address_type],
            0,
        ))
        .set_parsed_attribute("is_triplet", "array<i1>")
        .set_parsed_attribute("component", &format!("\"{name}\""))
        .result()
    }

    pub fn build_is_present(self, variable: Value) -> Value {
        self.build("fir.is_present", &[variable], &[self.parse_type("i1")])
            .result()
    }

    /// Builds `fir.if`, whose results are `otherwise` if `condition` is false.
    pub fn build_if(
        self,
        condition: Value,
        otherwise: &[Value],
        build_then: impl FnOnce(Self) -> Vec<Value>,
    ) -> Vec<Value> {
        let types = Vec::from_iter(otherwise.iter().map(|it| it.get_type()));
        let branch = self.build_with_regions("fir.if", &[condition], &types, 2);
        let [then, other] = [0, 1].map(|index| Self::at_end(branch.append_block(index, &[])));
        then.build("fir.result", &build_then(then), &[]);
        other.build("fir.result", otherwise, &[]);
        branch.results()
    }

    /// Like [`Self::build_if`], on the condition that `variable` is not an absent optional argument.
    pub fn build_if_present(
        self,
        variable: Value,
        otherwise: &[Value],
        build_then: impl FnOnce(Self) -> Vec<Value>,
    ) -> Vec<Value> {
        match is_optional(variable) {
            true => self.build_if(self.build_is_present(variable), otherwise, build_then),
            false => build_then(self),
        }
    }

    /// Builds a loop from 1 to `count`, and returns a builder for its body, and its index.
    pub fn build_loop(self, count: Value) -> (Self, Value) {
        let one = self.build_index(1);
        let segments: [&[Value]; 5] = [&[one], &[count], &[one], &[], &[]];
        let body = self
            .build_segmented("fir.do_loop", &segments, &[], 1)
            .append_block(0, &[one.get_type()]);
        let end = Self::at_end(body).build("fir.result", &[], &[]);
        (Self::before(end), body.arguments()[0])
    }

    /// Calls the function `name` of `module`, which is declared to suit the call if it is missing.
    pub fn build_call(
        self,
        module: Operation,
        name: &str,
        arguments: &[Value],
        result_types: &[Type],
    ) -> Operation {
        let is_callee =
            |it: &Operation| it.is("func.func") && it.get_name_attribute("sym_name") == name;
        let callee = module
            .body()
            .operations()
            .into_iter()
            .find(is_callee)
            .unwrap_or_else(|| {
                let parameter_types = Vec::from_iter(arguments.iter().map(|it| it.get_type()));
                declare_function(module, name, &parameter_types, result_types)
            });
        // The program's own declaration may have other types.
        let pairs = arguments.iter().zip(callee.get_signature().0);
        let arguments = &Vec::from_iter(pairs.map(|(&it, to)| {
            if it.get_type() == to {
                it
            } else {
                self.build_convert(it, &to.to_string())
            }
        }));
        self.build("fir.call", arguments, result_types)
            .set_parsed_attribute("callee", &format!("@{name}"))
    }
}
