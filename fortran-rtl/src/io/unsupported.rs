//! Statements that the device does not support. They link, because they are often on a path that
//! never runs, and abort with their name if they are reached.

use crate::error::{SourceFile, abort};

type Address = *const ();

/// Each entry is a feature's name, and the entry points that abort with it, with their parameter
/// types up to the source location.
macro_rules! export_unsupported_statements {
    ($($feature:literal: $($name:ident($($type:ty),*))+;)*) => {
        export_entry_points! {$($(
            fn $name($(_: $type,)* file: SourceFile, line: i32) -> Address {
                abort(concat!($feature, " is not supported on the device").as_bytes(), file, line)
            }
        )+)*}
    };
}

export_unsupported_statements! {
    "formatted output": _FortranAioBeginExternalFormattedOutput(Address, usize, Address, i32);
    "unformatted output": _FortranAioBeginUnformattedOutput(i32);
    "WRITE to a string":
        _FortranAioBeginInternalListOutput(Address, usize, Address, usize)
        _FortranAioBeginInternalFormattedOutput(Address, usize, Address, usize, Address, Address, usize)
        _FortranAioBeginInternalArrayListOutput(Address, Address, usize)
        _FortranAioBeginInternalArrayFormattedOutput(Address, Address, usize, Address, Address, usize);
    "READ":
        _FortranAioBeginExternalListInput(i32)
        _FortranAioBeginExternalFormattedInput(Address, usize, Address, i32)
        _FortranAioBeginUnformattedInput(i32)
        _FortranAioBeginInternalListInput(Address, usize, Address, usize)
        _FortranAioBeginInternalFormattedInput(Address, usize, Address, usize, Address, Address, usize)
        _FortranAioBeginInternalArrayListInput(Address, Address, usize)
        _FortranAioBeginInternalArrayFormattedInput(Address, Address, usize, Address, Address, usize);
    "OPEN": _FortranAioBeginOpenUnit(i32) _FortranAioBeginOpenNewUnit();
    "CLOSE": _FortranAioBeginClose(i32);
    "REWIND": _FortranAioBeginRewind(i32);
    "BACKSPACE": _FortranAioBeginBackspace(i32);
    "ENDFILE": _FortranAioBeginEndfile(i32);
    "WAIT": _FortranAioBeginWait(i32, i32) _FortranAioBeginWaitAll(i32);
    "INQUIRE":
        _FortranAioBeginInquireUnit(i32)
        _FortranAioBeginInquireFile(Address, usize)
        _FortranAioBeginInquireIoLength();
}

/// The same for entry points that have no source position, each with its whole signature.
macro_rules! export_unsupported_calls {
    ($($feature:literal: $($name:ident)|+: $parameters:tt -> $result:ty;)*) => {$($(
        export_unsupported_calls!(@one $feature $name $parameters $result);
    )+)*};
    (@one $feature:literal $name:ident ($($type:ty),*) $result:ty) => {
        export_entry_points! {
            fn $name($(_: $type),*) -> $result {
                abort(concat!($feature, " is not supported on the device").as_bytes(), SourceFile::NONE, 0)
            }
        }
    };
}

export_unsupported_calls! {
    "DECIMAL=": _FortranAioSetDecimal: (Address, Address, usize) -> bool;
    "DELIM=": _FortranAioSetDelim: (Address, Address, usize) -> bool;
    "ROUND=": _FortranAioSetRound: (Address, Address, usize) -> bool;
    "SIGN=": _FortranAioSetSign: (Address, Address, usize) -> bool;
    "POS= or REC=": _FortranAioSetPos | _FortranAioSetRec: (Address, i64) -> bool;
    "NAMELIST": _FortranAioOutputNamelist | _FortranAioInputNamelist: (Address, Address) -> bool;
    "output of integer(16)": _FortranAioOutputInteger128: (Address, i128) -> bool;
    "RANDOM_SEED": _FortranARandomSeedDefaultPut: () -> ();
    "RANDOM_SEED": _FortranARandomSeedSize | _FortranARandomSeedPut | _FortranARandomSeedGet: (Address, Address, i32) -> ();
    "RANDOM_SEED": _FortranARandomSeed: (Address, Address, Address, Address, i32) -> ();
    "RANDOM_INIT": _FortranARandomInit: (bool, bool) -> ();
    "PAUSE": _FortranAPauseStatement: () -> ();
    "PAUSE": _FortranAPauseStatementInt: (i32) -> ();
    "PAUSE": _FortranAPauseStatementText: (Address, usize) -> ();

    // The statements that these belong to have already aborted.
    "this specifier":
        _FortranAioSetAccess | _FortranAioSetAction | _FortranAioSetAdvance | _FortranAioSetAsynchronous
        | _FortranAioSetBlank | _FortranAioSetEncoding | _FortranAioSetFile | _FortranAioSetForm
        | _FortranAioSetPad | _FortranAioSetPosition | _FortranAioSetStatus: (Address, Address, usize) -> bool;
    "OPEN": _FortranAioSetRecl: (Address, usize) -> bool;
    "OPEN": _FortranAioGetNewUnit: (Address, Address, i32) -> bool;
    "READ":
        _FortranAioInputDescriptor | _FortranAioInputLogical | _FortranAioInputReal32
        | _FortranAioInputReal64 | _FortranAioInputComplex32 | _FortranAioInputComplex64: (Address, Address) -> bool;
    "READ": _FortranAioInputInteger: (Address, Address, i32) -> bool;
    "READ": _FortranAioInputAscii: (Address, Address, usize) -> bool;
    "READ": _FortranAioInputDerivedType: (Address, Address, Address) -> bool;
    "INQUIRE": _FortranAioGetSize | _FortranAioGetIoLength: (Address) -> usize;
    "INQUIRE": _FortranAioInquireLogical: (Address, u64, Address) -> bool;
    "INQUIRE": _FortranAioInquireCharacter: (Address, u64, Address, usize) -> bool;
    "INQUIRE": _FortranAioInquireInteger64: (Address, u64, Address, i32) -> bool;
}
