//! Values, blocks, types, attributes and diagnostics.

use std::fmt;
use std::iter::successors;

use super::ffi::*;

impl Value {
    pub fn get_type(self) -> Type {
        mlirValueGetType(self)
    }

    pub fn set_type(self, new_type: Type) {
        mlirValueSetType(self, new_type);
    }

    /// `None` for a block's argument.
    pub fn get_definition(self) -> Option<Operation> {
        mlirValueIsAOpResult(self).then(|| mlirOpResultGetOwner(self))
    }

    /// The operation that defines this value, if it has that name.
    pub fn get_definition_if(self, name: &str) -> Option<Operation> {
        self.get_definition().filter(|it| it.is(name))
    }

    /// The operation that defines this value, as a result or as an argument of one of its blocks.
    pub fn get_owner(self) -> Operation {
        self.get_definition()
            .unwrap_or_else(|| mlirBlockGetParentOperation(mlirBlockArgumentGetOwner(self)))
    }

    /// One entry for each use.
    pub fn users(self) -> Vec<Operation> {
        let first = mlirValueGetFirstUse(self).non_null();
        let uses = successors(first, |&it| mlirOpOperandGetNextUse(it).non_null());
        uses.map(|it| mlirOpOperandGetOwner(it)).collect()
    }

    pub fn replace_uses_with(self, replacement: Self) {
        mlirValueReplaceAllUsesOfWith(self, replacement);
    }

    /// Redirects the present uses to the result of `build`, which may itself use this value.
    pub fn wrap_uses(self, build: impl FnOnce() -> Self) {
        let users = self.users();
        let replacement = build();
        for user in users {
            user.replace_operand(self, replacement);
        }
    }
}

impl Block {
    pub fn arguments(self) -> Vec<Value> {
        Vec::from_iter((0..mlirBlockGetNumArguments(self)).map(|it| mlirBlockGetArgument(self, it)))
    }

    pub fn operations(self) -> Vec<Operation> {
        successors(mlirBlockGetFirstOperation(self).non_null(), |it| it.next()).collect()
    }

    pub fn insert_argument(self, index: usize, argument_type: Type) -> Value {
        assert!(index <= self.arguments().len(), "no such position");
        let location = mlirOperationGetLocation(mlirBlockGetParentOperation(self));
        mlirBlockInsertArgument(self, index, argument_type, location)
    }

    pub fn erase_argument(self, argument: Value) {
        assert!(argument.users().is_empty(), "the argument is in use");
        let index = self.arguments().iter().position(|&it| it == argument);
        mlirBlockEraseArgument(self, index.expect("the argument is the block's") as u32);
    }
}

impl Type {
    pub fn to_attribute(self) -> Attribute {
        mlirTypeAttrGet(self)
    }
}

impl Attribute {
    /// The contents of a string, or the name in a reference to a symbol.
    pub fn as_name(self) -> Option<String> {
        let text = match self {
            _ if mlirAttributeIsAString(self) => mlirStringAttrGetValue(self),
            _ if mlirAttributeIsASymbolRef(self) => mlirSymbolRefAttrGetRootReference(self),
            _ => return None,
        };
        Some(String::from_utf8_lossy(text.as_bytes()).into())
    }

    /// Empty unless this is an array.
    pub fn elements(self) -> Vec<Self> {
        let count = mlirAttributeIsAArray(self).then(|| mlirArrayAttrGetNumElements(self));
        Vec::from_iter((0..count.unwrap_or(0)).map(|it| mlirArrayAttrGetElement(self, it)))
    }
}

extern "C" fn append_text(part: StringRef, text: &mut Vec<u8>) {
    text.extend(part.as_bytes());
}

macro_rules! display_as_printed {
    ($($name:ident = $print:ident),*) => {$(
        /// As MLIR prints it.
        impl fmt::Display for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                let mut text = Vec::new();
                $print(*self, append_text, &mut text);
                formatter.write_str(&String::from_utf8_lossy(&text))
            }
        }
    )*};
}
display_as_printed! { Type = mlirTypePrint, Attribute = mlirAttributePrint, Diagnostic = mlirDiagnosticPrint }

impl Location {
    /// Applies to all later diagnostics of the location's context.
    pub fn drop_diagnostics_if(self, is_dropped: DiagnosticHandler) {
        mlirContextAttachDiagnosticHandler(mlirLocationGetContext(self), is_dropped, 0, None);
    }
}
