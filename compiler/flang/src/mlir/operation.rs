//! Operations.

use std::iter::successors;

use super::ffi::*;

const SEGMENT_SIZES: &str = "operandSegmentSizes";

impl Operation {
    pub fn name(self) -> &'static str {
        let name = mlirIdentifierStr(mlirOperationGetName(self));
        str::from_utf8(name.as_bytes()).expect("the names of operations are ASCII")
    }

    pub fn is(self, name: &str) -> bool {
        mlirIdentifierStr(mlirOperationGetName(self)).as_bytes() == name.as_bytes()
    }

    pub fn is_any(self, names: &[&str]) -> bool {
        names.iter().any(|name| self.is(name))
    }

    /// The path of the source file, and the line in it.
    pub fn get_source_position(self) -> Option<(&'static [u8], usize)> {
        let mut location = mlirOperationGetLocation(self);
        if mlirLocationIsAName(location) {
            location = mlirLocationNameGetChildLoc(location);
        }
        mlirLocationIsAFileLineColRange(location).then(|| {
            let path = mlirIdentifierStr(mlirLocationFileLineColRangeGetFilename(location));
            let line = mlirLocationFileLineColRangeGetStartLine(location);
            (path.as_bytes(), line as usize)
        })
    }

    /// Gives this operation the location of `origin`, under `name`.
    pub fn set_named_location(self, name: &str, origin: Operation) {
        let location = mlirOperationGetLocation(origin);
        let context = mlirLocationGetContext(location);
        mlirOperationSetLocation(self, mlirLocationNameGet(context, name.into(), location));
    }

    /// `path:line`, for a message.
    pub fn describe_position(self) -> String {
        self.get_source_position()
            .map_or("an unknown line".into(), |(path, line)| {
                format!("{}:{line}", String::from_utf8_lossy(path))
            })
    }

    pub fn erase(self) {
        assert!(
            self.results().iter().all(|it| it.users().is_empty()),
            "the operation is in use"
        );
        mlirOperationDestroy(self);
    }
}

/// Operands and results.
impl Operation {
    pub fn operands(self) -> Vec<Value> {
        Vec::from_iter(
            (0..mlirOperationGetNumOperands(self)).map(|it| mlirOperationGetOperand(self, it)),
        )
    }

    pub fn results(self) -> Vec<Value> {
        Vec::from_iter(
            (0..mlirOperationGetNumResults(self)).map(|it| mlirOperationGetResult(self, it)),
        )
    }

    /// The first result.
    pub fn result(self) -> Value {
        self.results()[0]
    }

    pub fn set_operand(self, index: usize, value: Value) {
        assert!(index < mlirOperationGetNumOperands(self), "no such operand");
        mlirOperationSetOperand(self, index, value);
    }

    pub fn set_operands(self, operands: &[Value]) {
        // SAFETY: the list is passed with its length, and MLIR copies it.
        unsafe { mlirOperationSetOperands(self, operands.len(), operands.as_ptr()) }
    }

    pub fn replace_operand(self, old: Value, new: Value) {
        for (index, operand) in self.operands().into_iter().enumerate() {
            if operand == old {
                self.set_operand(index, new);
            }
        }
    }

    /// The operands of an operation that has several lists of them, such as one for each clause.
    pub fn segments(self) -> Vec<Vec<Value>> {
        let sizes = self.get_attribute(SEGMENT_SIZES);
        let sizes = sizes
            .filter(|&it| mlirAttributeIsADenseI32Array(it))
            .expect("the operands have segments");
        let mut operands = self.operands().into_iter();
        (0..mlirDenseArrayGetNumElements(sizes))
            .map(|index| mlirDenseI32ArrayGetElement(sizes, index) as usize)
            .map(|size| operands.by_ref().take(size).collect())
            .collect()
    }

    pub fn get_segment(self, index: usize) -> Vec<Value> {
        self.segments().swap_remove(index)
    }

    pub fn set_segment(self, index: usize, values: &[Value]) {
        let mut segments = self.segments();
        segments[index] = values.to_vec();
        self.set_segments(&Vec::from_iter(segments.iter().map(Vec::as_slice)));
    }

    pub(super) fn set_segments(self, segments: &[&[Value]]) {
        self.set_operands(&segments.concat());
        let sizes = Vec::from_iter(segments.iter().map(|it| it.len() as i32));
        // SAFETY: the list is passed with its length, and MLIR copies it.
        let sizes = unsafe {
            mlirDenseI32ArrayGet(mlirOperationGetContext(self), sizes.len(), sizes.as_ptr())
        };
        self.set_attribute(SEGMENT_SIZES, sizes);
    }
}

/// Attributes.
impl Operation {
    pub fn get_attribute(self, name: &str) -> Option<Attribute> {
        mlirOperationGetAttributeByName(self, name.into()).non_null()
    }

    pub fn has_attribute(self, name: &str) -> bool {
        self.get_attribute(name).is_some()
    }

    /// The attribute as MLIR prints it, or an empty string.
    pub fn print_attribute(self, name: &str) -> String {
        self.get_attribute(name)
            .map_or(String::new(), |it| it.to_string())
    }

    /// The contents of a string attribute or the name of a symbol, or an empty string.
    pub fn get_name_attribute(self, name: &str) -> String {
        self.get_attribute(name)
            .and_then(Attribute::as_name)
            .unwrap_or_default()
    }

    pub fn get_array_attribute(self, name: &str) -> Vec<Attribute> {
        self.get_attribute(name)
            .map_or(Vec::new(), Attribute::elements)
    }

    /// The types of a function's parameters and results.
    pub fn get_signature(self) -> (Vec<Type>, Vec<Type>) {
        assert!(self.is("func.func"), "not a function");
        let signature = mlirTypeAttrGetValue(
            self.get_attribute("function_type")
                .expect("a function has a type"),
        );
        (
            Vec::from_iter(
                (0..mlirFunctionTypeGetNumInputs(signature))
                    .map(|it| mlirFunctionTypeGetInput(signature, it)),
            ),
            Vec::from_iter(
                (0..mlirFunctionTypeGetNumResults(signature))
                    .map(|it| mlirFunctionTypeGetResult(signature, it)),
            ),
        )
    }

    pub fn set_attribute(self, name: &str, value: Attribute) -> Self {
        mlirOperationSetAttributeByName(self, name.into(), value);
        self
    }

    pub fn set_parsed_attribute(self, name: &str, text: &str) -> Self {
        self.set_attribute(name, self.parse_attribute(text))
    }

    /// Removes the attribute if `elements` is empty, as the OpenMP dialect requires.
    pub fn set_array_attribute(self, name: &str, elements: &[Attribute]) {
        if elements.is_empty() {
            return self.remove_attribute(name);
        }
        let context = mlirOperationGetContext(self);
        // SAFETY: the list is passed with its length, and MLIR copies it.
        self.set_attribute(name, unsafe {
            mlirArrayAttrGet(context, elements.len(), elements.as_ptr())
        });
    }

    pub fn remove_attribute(self, name: &str) {
        mlirOperationRemoveAttributeByName(self, name.into());
    }

    pub fn parse_attribute(self, text: &str) -> Attribute {
        // MLIR's lexer reads the NUL after the text.
        let terminated = format!("{text}\0");
        let parsed = mlirAttributeParseGet(
            mlirOperationGetContext(self),
            terminated[..text.len()].into(),
        );
        parsed
            .non_null()
            .unwrap_or_else(|| panic!("{text} is no attribute"))
    }

    pub fn parse_type(self, text: &str) -> Type {
        let parsed = mlirTypeParseGet(mlirOperationGetContext(self), text.into());
        parsed
            .non_null()
            .unwrap_or_else(|| panic!("{text} is no type"))
    }
}

/// Nesting.
impl Operation {
    pub fn parent(self) -> Option<Self> {
        mlirOperationGetParentOperation(self).non_null()
    }

    /// From the parent outwards.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        successors(self.parent(), |it| it.parent())
    }

    pub fn is_inside(self, outer: Self) -> bool {
        self.ancestors().any(|it| it == outer)
    }

    pub fn block(self) -> Block {
        mlirOperationGetBlock(self)
    }

    pub fn next(self) -> Option<Self> {
        mlirOperationGetNextInBlock(self).non_null()
    }

    fn get_region(self, index: usize) -> Region {
        assert!(index < mlirOperationGetNumRegions(self), "no such region");
        mlirOperationGetRegion(self, index)
    }

    pub fn get_blocks(self, region_index: usize) -> Vec<Block> {
        let first = mlirRegionGetFirstBlock(self.get_region(region_index));
        successors(first.non_null(), |&it| {
            mlirBlockGetNextInRegion(it).non_null()
        })
        .collect()
    }

    /// The entry block of the first region.
    pub fn body(self) -> Block {
        self.get_blocks(0)[0]
    }

    /// Moves the blocks of a region of `source` to this operation's region with the same index.
    pub fn take_region(self, source: Self, index: usize) {
        mlirRegionTakeBody(self.get_region(index), source.get_region(index));
    }

    pub fn append_block(self, region_index: usize, argument_types: &[Type]) -> Block {
        let locations = vec![mlirOperationGetLocation(self); argument_types.len()];
        // SAFETY: both lists have that length, and MLIR copies them.
        let block = unsafe {
            mlirBlockCreate(locations.len(), argument_types.as_ptr(), locations.as_ptr())
        };
        mlirRegionAppendOwnedBlock(self.get_region(region_index), block);
        block
    }

    /// The operations at any depth in this one's regions, each before those that it contains.
    pub fn descendants(self) -> Vec<Self> {
        const PRE_ORDER: i32 = 0;
        const ADVANCE: i32 = 0;
        extern "C" fn push(operation: Operation, list: &mut Vec<Operation>) -> i32 {
            list.push(operation);
            ADVANCE
        }
        let mut list = Vec::new();
        mlirOperationWalk(self, push, &mut list, PRE_ORDER);
        list.remove(0);
        list
    }

    pub fn find_all(self, name: &str) -> Vec<Self> {
        self.find_any(&[name])
    }

    pub fn find_any(self, names: &[&str]) -> Vec<Self> {
        let mut list = self.descendants();
        list.retain(|it| it.is_any(names));
        list
    }
}
