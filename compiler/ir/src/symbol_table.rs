//! A module's symbols as a whole, intrinsics, and the placement of variables.

use std::ffi::CStr;
use std::ptr::null_mut;

use anyhow::{Result, ensure};
use llvm_sys::core::*;

use crate::{Function, Linkage, Module, Symbol, UNNAMED, Value, Variable};

impl Module {
    /// The functions, and then the variables.
    pub fn symbols(self) -> Vec<Symbol> {
        let functions = self.functions().into_iter().map(|it| *it);
        functions
            .chain(self.variables().into_iter().map(|it| *it))
            .collect()
    }

    pub fn defined_symbols(self) -> Vec<Symbol> {
        let symbols = self.symbols().into_iter();
        symbols.filter(|it| !it.is_declaration()).collect()
    }

    /// Fails unless `name` is an intrinsic that is not overloaded.
    pub fn get_or_declare_intrinsic(self, name: &str) -> Result<Function> {
        // SAFETY: the module is live, the name has its length, and the id is checked before use.
        unsafe {
            let id = LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len());
            ensure!(id != 0, "LLVM has no intrinsic {name}");
            ensure!(
                LLVMIntrinsicIsOverloaded(id) == 0,
                "the intrinsic {name} is overloaded"
            );
            Ok(Function::wrap(LLVMGetIntrinsicDeclaration(
                self.0,
                id,
                null_mut(),
                0,
            )))
        }
    }

    /// Adds `llvm.used`, which the module must not have yet.
    pub fn add_used_list(self, symbols: &[Symbol]) {
        const NAME: &str = "llvm.used";
        assert!(self.find_variable(NAME).is_none(), "the module has {NAME}");
        let mut entries = Vec::from_iter(symbols.iter().map(|it| it.get_generic_address().raw()));
        // SAFETY: the entries are live constants of the element type, passed with their count.
        let list = Value::wrap(unsafe {
            LLVMConstArray2(
                self.pointer_type().0,
                entries.as_mut_ptr(),
                entries.len() as u64,
            )
        });
        // The linker appends only lists of one address space, and clang uses the target's default.
        // SAFETY: the module and the type are live.
        let variable = Variable::wrap(unsafe { LLVMAddGlobal(self.0, list.get_type().0, UNNAMED) });
        variable.set_name(NAME);
        variable.set_initializer(list);
        variable.set_linkage(Linkage::LLVMAppendingLinkage);
        variable.set_section(c"llvm.metadata");
    }
}

impl Variable {
    pub fn is_in_section(self, section: &CStr) -> bool {
        // SAFETY: the variable is live, and its section is null or ends in NUL.
        unsafe {
            let name = LLVMGetSection(self.raw());
            !name.is_null() && CStr::from_ptr(name) == section
        }
    }

    /// In bytes, or 0 if the variable specifies none.
    pub fn alignment(self) -> u32 {
        // SAFETY: the variable is live.
        unsafe { LLVMGetAlignment(self.raw()) }
    }

    pub fn address_space(self) -> u32 {
        self.get_type()
            .address_space()
            .expect("a variable is a pointer")
    }
}
