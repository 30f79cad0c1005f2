//! Declarations from the headers in `mlir-c/`.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

macro_rules! handles {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name(*const c_void);

        impl $name {
            #[allow(dead_code, reason = "MLIR never returns null for some kinds of handle")]
            pub(super) fn non_null(self) -> Option<Self> {
                (!self.0.is_null()).then_some(self)
            }
        }
    )*};
}
handles! { Attribute, Block, Context, Diagnostic, Identifier, Location, Operation, Region, Type, Use, Value }

#[derive(Clone, Copy)]
#[repr(C)]
pub struct StringRef<'a>(*const u8, usize, PhantomData<&'a str>);

impl<'a> From<&'a str> for StringRef<'a> {
    fn from(text: &'a str) -> Self {
        Self(text.as_ptr(), text.len(), PhantomData)
    }
}

impl<'a> StringRef<'a> {
    pub fn as_bytes(self) -> &'a [u8] {
        if self.1 == 0 {
            return &[];
        }
        // SAFETY: the pointer has that many bytes, which live for `'a`.
        unsafe { std::slice::from_raw_parts(self.0, self.1) }
    }
}

/// `MlirOperationState`, whose fields only MLIR accesses.
#[repr(C)]
pub struct OperationState(MaybeUninit<[usize; 14]>);

pub type Printer = extern "C" fn(StringRef, &mut Vec<u8>);
/// Returns `MlirLogicalResult`, which is a byte that is 1 for success.
pub type DiagnosticHandler = extern "C" fn(Diagnostic, usize) -> bool;
pub type Visitor = extern "C" fn(Operation, &mut Vec<Operation>) -> i32;

// SAFETY: a function is `safe` if it needs no more than live handles, each of the class that its name
// says, and indices that are in range. The other files of this module check classes and indices.
// The context owns each string that is returned, and outlives the workarounds.
#[allow(
    improper_ctypes,
    reason = "MLIR only passes the vectors on to the callbacks"
)]
unsafe extern "C" {
    pub safe fn mlirContextAttachDiagnosticHandler(
        context: Context,
        handler: DiagnosticHandler,
        data: usize,
        free_data: Option<extern "C" fn(usize)>,
    ) -> u64;
    pub safe fn mlirDiagnosticPrint(printed: Diagnostic, print: Printer, text: &mut Vec<u8>);
    pub safe fn mlirIdentifierStr(identifier: Identifier) -> StringRef<'static>;
    pub safe fn mlirLocationGetContext(location: Location) -> Context;
    pub safe fn mlirLocationIsAName(location: Location) -> bool;
    pub safe fn mlirLocationNameGet(context: Context, name: StringRef, child: Location)
    -> Location;
    pub safe fn mlirLocationNameGetChildLoc(location: Location) -> Location;
    pub safe fn mlirLocationIsAFileLineColRange(location: Location) -> bool;
    pub safe fn mlirLocationFileLineColRangeGetFilename(location: Location) -> Identifier;
    pub safe fn mlirLocationFileLineColRangeGetStartLine(location: Location) -> i32;

    pub safe fn mlirOperationStateGet(name: StringRef, location: Location) -> OperationState;
    pub fn mlirOperationStateAddResults(
        state: &mut OperationState,
        count: usize,
        types: *const Type,
    );
    pub fn mlirOperationStateAddOperands(
        state: &mut OperationState,
        count: usize,
        values: *const Value,
    );
    pub fn mlirOperationStateAddOwnedRegions(
        state: &mut OperationState,
        count: usize,
        regions: *const Region,
    );
    pub fn mlirOperationCreate(state: &mut OperationState) -> Operation;
    pub safe fn mlirOperationClone(operation: Operation) -> Operation;
    pub safe fn mlirOperationDestroy(operation: Operation);
    pub safe fn mlirOperationRemoveFromParent(operation: Operation);
    pub safe fn mlirOperationGetContext(operation: Operation) -> Context;
    pub safe fn mlirOperationGetLocation(operation: Operation) -> Location;
    pub safe fn mlirOperationGetName(operation: Operation) -> Identifier;
    pub safe fn mlirOperationSetLocation(operation: Operation, location: Location);
    pub safe fn mlirOperationGetBlock(operation: Operation) -> Block;
    pub safe fn mlirOperationGetParentOperation(operation: Operation) -> Operation;
    pub safe fn mlirOperationGetNextInBlock(operation: Operation) -> Operation;
    pub safe fn mlirOperationGetNumRegions(operation: Operation) -> usize;
    pub safe fn mlirOperationGetRegion(operation: Operation, index: usize) -> Region;
    pub safe fn mlirOperationGetNumOperands(operation: Operation) -> usize;
    pub safe fn mlirOperationGetOperand(operation: Operation, index: usize) -> Value;
    pub safe fn mlirOperationSetOperand(operation: Operation, index: usize, value: Value);
    pub fn mlirOperationSetOperands(operation: Operation, count: usize, values: *const Value);
    pub safe fn mlirOperationGetNumResults(operation: Operation) -> usize;
    pub safe fn mlirOperationGetResult(operation: Operation, index: usize) -> Value;
    pub safe fn mlirOperationGetAttributeByName(operation: Operation, name: StringRef)
    -> Attribute;
    pub safe fn mlirOperationSetAttributeByName(
        operation: Operation,
        name: StringRef,
        value: Attribute,
    );
    pub safe fn mlirOperationRemoveAttributeByName(operation: Operation, name: StringRef) -> bool;
    pub safe fn mlirOperationWalk(
        operation: Operation,
        visit: Visitor,
        list: &mut Vec<Operation>,
        order: i32,
    );

    pub safe fn mlirRegionCreate() -> Region;
    pub safe fn mlirRegionTakeBody(target: Region, source: Region);
    pub safe fn mlirRegionGetFirstBlock(region: Region) -> Block;
    pub safe fn mlirRegionAppendOwnedBlock(region: Region, block: Block);
    pub fn mlirBlockCreate(count: usize, types: *const Type, locations: *const Location) -> Block;
    pub safe fn mlirBlockGetParentOperation(block: Block) -> Operation;
    pub safe fn mlirBlockGetNextInRegion(block: Block) -> Block;
    pub safe fn mlirBlockGetFirstOperation(block: Block) -> Operation;
    pub safe fn mlirBlockAppendOwnedOperation(block: Block, operation: Operation);
    pub safe fn mlirBlockInsertOwnedOperationBefore(
        block: Block,
        next: Operation,
        operation: Operation,
    );
    pub safe fn mlirBlockGetNumArguments(block: Block) -> usize;
    pub safe fn mlirBlockGetArgument(block: Block, index: usize) -> Value;
    pub safe fn mlirBlockInsertArgument(
        block: Block,
        index: usize,
        argument_type: Type,
        location: Location,
    ) -> Value;
    pub safe fn mlirBlockEraseArgument(block: Block, index: u32);

    pub safe fn mlirValueIsAOpResult(value: Value) -> bool;
    pub safe fn mlirOpResultGetOwner(value: Value) -> Operation;
    pub safe fn mlirBlockArgumentGetOwner(value: Value) -> Block;
    pub safe fn mlirValueGetType(value: Value) -> Type;
    pub safe fn mlirValueSetType(value: Value, new_type: Type);
    pub safe fn mlirValueGetFirstUse(value: Value) -> Use;
    pub safe fn mlirValueReplaceAllUsesOfWith(old: Value, new: Value);
    pub safe fn mlirOpOperandGetNextUse(operand: Use) -> Use;
    pub safe fn mlirOpOperandGetOwner(operand: Use) -> Operation;

    pub safe fn mlirTypeParseGet(context: Context, text: StringRef) -> Type;
    pub safe fn mlirTypePrint(printed: Type, print: Printer, text: &mut Vec<u8>);
    pub safe fn mlirFunctionTypeGetNumInputs(signature: Type) -> usize;
    pub safe fn mlirFunctionTypeGetInput(signature: Type, index: usize) -> Type;
    pub safe fn mlirFunctionTypeGetNumResults(signature: Type) -> usize;
    pub safe fn mlirFunctionTypeGetResult(signature: Type, index: usize) -> Type;
    pub safe fn mlirTypeAttrGetValue(attribute: Attribute) -> Type;
    pub safe fn mlirTypeAttrGet(value: Type) -> Attribute;
    pub safe fn mlirAttributeParseGet(context: Context, text: StringRef) -> Attribute;
    pub safe fn mlirAttributePrint(printed: Attribute, print: Printer, text: &mut Vec<u8>);
    pub safe fn mlirAttributeIsAString(attribute: Attribute) -> bool;
    pub safe fn mlirStringAttrGetValue(attribute: Attribute) -> StringRef<'static>;
    pub safe fn mlirAttributeIsASymbolRef(attribute: Attribute) -> bool;
    pub safe fn mlirSymbolRefAttrGetRootReference(attribute: Attribute) -> StringRef<'static>;
    pub safe fn mlirAttributeIsAArray(attribute: Attribute) -> bool;
    pub safe fn mlirArrayAttrGetNumElements(attribute: Attribute) -> usize;
    pub safe fn mlirArrayAttrGetElement(attribute: Attribute, index: usize) -> Attribute;
    pub fn mlirArrayAttrGet(
        context: Context,
        count: usize,
        elements: *const Attribute,
    ) -> Attribute;
    pub safe fn mlirAttributeIsADenseI32Array(attribute: Attribute) -> bool;
    pub safe fn mlirDenseArrayGetNumElements(attribute: Attribute) -> usize;
    pub safe fn mlirDenseI32ArrayGetElement(attribute: Attribute, index: usize) -> i32;
    pub fn mlirDenseI32ArrayGet(context: Context, count: usize, values: *const i32) -> Attribute;
}
