//! Invalid addresses and uninitialised values, each with a negative control.

use ompdevice_sim::ErrorKind::{
    Bounds, Misaligned, Trap, Uninitialised, Unsupported, UseAfterFree,
};

use crate::kernel::*;

const HEAP: &str = "declare ptr @malloc(i64)\ndeclare void @free(ptr)\n";

/// Returns IR that sets `name` to the generic address of a new stack variable.
fn emit_alloca(name: &str, ty: &str) -> String {
    format!(
        "{name}.private = alloca {ty}, align 8, addrspace(5)
        {name} = addrspacecast ptr addrspace(5) {name}.private to ptr
        "
    )
}

/// Thread `%tid` stores to element `%tid + shift`, and copies that to its own word.
fn emit_shifted_store(array: &str, shift: i32) -> String {
    format!(
        "%index = add i32 %tid, {shift}
        %element = getelementptr i32, ptr {array}, i32 %index
        store i32 9, ptr %element
        %back = load i32, ptr %element
        store i32 %back, ptr %thread_word"
    )
}

#[test]
fn checks_bounds_of_global_shared_and_stack_variables() {
    let globals = "@table = addrspace(1) global [8 x i32] zeroinitializer
        @tile = addrspace(3) global [8 x i32] undef
        @next = addrspace(3) global [8 x i32] undef\n";
    let objects = [
        (
            "%a = addrspacecast ptr addrspace(1) @table to ptr\n".to_owned(),
            "`table`",
        ),
        (
            "%a = addrspacecast ptr addrspace(3) @tile to ptr\n".to_owned(),
            "shared",
        ),
        (
            emit_alloca("%a", "[8 x i32]") + &emit_alloca("%b", "[8 x i32]"),
            "stack",
        ),
    ];
    for arch in ALL_ARCHS {
        for (object, name) in &objects {
            let make_test = |shift| {
                KernelTest::new(
                    arch,
                    1,
                    8,
                    format!("{object}{}", emit_shifted_store("%a", shift)),
                )
                .with_globals(globals)
            };
            make_test(0).assert_output(&[9; 8]);
            make_test(1).assert_error(Bounds, &[name, "thread 7"]);
            make_test(-1).assert_error(Bounds, &[name, "thread 0"]);
        }
    }
}

#[test]
fn checks_buffer_bounds_with_checks_disabled() {
    let make_test = |threads| {
        KernelTest::new(NVIDIA, 1, threads, "store i32 1, ptr %thread_word")
            .with_config(|config| config.check = false)
    };
    make_test(256).assert_output(&[1; BUFFER_WORDS]);
    make_test(257).assert_error(
        Bounds,
        &["offset 1024, outside a block of 1024 bytes", "thread 256"],
    );
}

/// AMD's LDS lowering pass keeps the original symbol in the kernel's body, and gives its callees an
/// absolute address.
#[test]
fn aliases_both_dynamic_shared_memory_symbols() {
    let globals = r#"@buffer = external addrspace(3) global [0 x i8], align 16
        @llvm.amdgcn.kernel.dynlds = external addrspace(3) global [0 x i8], !absolute_symbol !0
        !0 = !{i32 32, i32 33}
        attributes #0 = { "amdgpu-lds-size"="32,32" }"#;
    let make_test = |index| {
        let body = format!(
            "%first_alias = getelementptr i32, ptr addrspace(3) @buffer, i32 {index}
            %second_alias = getelementptr i32, ptr addrspace(3) @llvm.amdgcn.kernel.dynlds, i32 {index}
            store i32 8, ptr addrspace(3) %first_alias
            %v = load i32, ptr addrspace(3) %second_alias
            store i32 %v, ptr %p"
        );
        let mut make_test = KernelTest::new(WAVE64, 1, 1, body).with_globals(globals);
        make_test.geometry.dynamic_shared_bytes = 16;
        make_test
    };
    make_test(3).assert_output(&[8]);
    make_test(4).assert_error(Bounds, &[]);
}

#[test]
fn reports_partially_out_of_bounds_access() {
    KernelTest::new(WAVE64, 1, 1, "store i64 1, ptr %flag, align 4")
        .assert_error(Bounds, &["8 bytes"]);
    let fill =
        |bytes| format!("call void @llvm.memset.p0.i64(ptr %p, i8 0, i64 {bytes}, i1 false)");
    KernelTest::new(WAVE64, 1, 1, fill(1025)).assert_error(Bounds, &[]);
    KernelTest::new(WAVE64, 1, 1, fill(1024)).assert_output(&[0]);
}

#[test]
fn rejects_null_host_and_constant_accesses() {
    KernelTest::new(NVIDIA, 1, 1, "store i32 1, ptr null").assert_error(Bounds, &["null pointer"]);

    static ON_HOST: u32 = 6;
    let address = (&raw const ON_HOST).addr();
    let body = format!("%v = load i32, ptr inttoptr (i64 {address} to ptr)\nstore i32 %v, ptr %p");
    KernelTest::new(NVIDIA, 1, 1, &body).assert_error(Bounds, &["is the data mapped?"]);
    KernelTest::new(NVIDIA, 1, 1, &body)
        .with_config(|config| config.unified_memory = true)
        .assert_output(&[6]);

    KernelTest::new(NVIDIA, 1, 1, "store i32 1, ptr @fixed")
        .with_globals("@fixed = constant i32 0")
        .assert_error(Bounds, &["`fixed`, which is constant"]);
}

#[test]
fn reports_use_after_free_and_double_free() {
    let make_test = |after| {
        let body = format!(
            "%block = call ptr @malloc(i64 16)
            store i32 4, ptr %block
            %v = load i32, ptr %block
            store i32 %v, ptr %thread_word
            call void @free(ptr %block)
            {after}"
        );
        KernelTest::new(NVIDIA, 1, 4, body).with_globals(HEAP)
    };
    make_test("").assert_output(&[4; 4]);
    make_test("store i32 5, ptr %block").assert_error(UseAfterFree, &["16 bytes", "now freed"]);
    make_test("call void @free(ptr %block)").assert_error(UseAfterFree, &["freed twice"]);
    make_test("call void @free(ptr %flag)").assert_error(Bounds, &["not the start of a block"]);
}

#[test]
fn reports_use_after_return() {
    let function = format!(
        "define ptr @leak() {{\n{}store i32 1, ptr %x\nret ptr %x\n}}",
        emit_alloca("%x", "i32")
    );
    for arch in ALL_ARCHS {
        let make_test = |after| {
            KernelTest::new(arch, 1, 2, format!("%dead = call ptr @leak()\n{after}"))
                .with_globals(&function)
        };
        make_test("").assert_output(&[0]);
        make_test("store i32 2, ptr %dead")
            .assert_error(UseAfterFree, &["has its function returned?"]);
    }
}

#[test]
fn reports_access_to_other_thread_stack() {
    for arch in ALL_ARCHS {
        let make_test = |reader| {
            let body = emit_alloca("%x", "i32")
                + "store i32 3, ptr %x\n"
                + &emit_in_thread(1, "store ptr %x, ptr addrspace(3) @published")
                + "SYNC\n%remote = load ptr, ptr addrspace(3) @published\n"
                + &emit_in_thread(reader, "%v = load i32, ptr %remote\nstore i32 %v, ptr %p");
            KernelTest::new(arch, 1, 4, body)
                .with_globals("@published = addrspace(3) global ptr undef")
        };
        make_test(1).assert_output(&[3]);
        make_test(2).assert_error(Bounds, &["stack of thread 1", "team 0, thread 2"]);
    }
}

#[test]
fn reports_stack_overflow() {
    let function = format!(
        "define void @recurse() {{\n{}call void @recurse()\nret void\n}}",
        emit_alloca("%x", "[4096 x i8]")
    );
    KernelTest::new(NVIDIA, 1, 1, "call void @recurse()")
        .with_globals(&function)
        .assert_error(Bounds, &["stack overflow"]);
}

#[test]
fn enforces_stack_size_of_launch() {
    let function = format!(
        "define void @callee() {{\n{}ret void\n}}",
        emit_alloca("%x", "[1024 x i8]")
    );
    for arch in ALL_ARCHS {
        let make_test = |stack_bytes| {
            let mut test = KernelTest::new(arch, 1, 1, "call void @callee()\nstore i32 1, ptr %p");
            test.geometry.stack_bytes = Some(stack_bytes);
            test.with_globals(&function)
        };
        make_test(1024).assert_output(&[1]);
        make_test(1023).assert_error(Bounds, &["1024 bytes", "LIBOMPTARGET_STACK_SIZE"]);
    }
}

#[test]
fn reports_misaligned_access() {
    for arch in ALL_ARCHS {
        let make_test = |access: &str| {
            KernelTest::new(
                arch,
                1,
                1,
                format!("%odd = getelementptr i8, ptr %p, i32 2\n{access}"),
            )
        };
        make_test("store i32 1, ptr %odd, align 4")
            .assert_error(Misaligned, &["aligned to the 4 bytes"]);
        make_test("store i32 1, ptr %odd, align 2").assert_output(&[1 << 16]);
        make_test("atomicrmw add ptr %odd, i32 1 monotonic").assert_error(Misaligned, &[]);
    }
}

/// Branches on `%v`.
fn emit_branch_on_value(value: &str) -> String {
    format!("{value}\n") + &emit_if("ne i32 %v, 0", "store i32 1, ptr %thread_word")
}

#[test]
fn reports_branch_on_uninitialised_value() {
    let cell = "@slot = addrspace(3) global i32 undef\n";
    let objects = [
        "%x = addrspacecast ptr addrspace(3) @slot to ptr\n".to_owned(),
        emit_alloca("%x", "i32"),
        emit_alloca("%x", "[4 x i32]"),
        "%x = call ptr @malloc(i64 4)\n".to_owned(),
    ];
    for object in objects {
        let make_test = |store| {
            let body = emit_branch_on_value(&format!("{object}{store}\n%v = load i32, ptr %x"));
            KernelTest::new(NVIDIA, 1, 1, body)
                .with_globals(cell)
                .with_globals(HEAP)
        };
        make_test("").assert_error(Uninitialised, &["a branch"]);
        make_test("store i32 2, ptr %x").assert_output(&[1]);
    }
}

#[test]
fn tracks_uninitialised_values_per_bit() {
    // Only the low byte of `%word` is initialised, and it is 0.
    let make_test = |value: &str| {
        let word = emit_alloca("%x", "[2 x i32]")
            + &emit_alloca("%y", "[2 x i32]")
            + "store i8 0, ptr %x
            call void @llvm.memcpy.p0.p0.i64(ptr %y, ptr %x, i64 8, i1 false)
            %loaded = load i32, ptr %y
            %word = call i32 @same(i32 %loaded)\n";
        KernelTest::new(WAVE32, 1, 3, emit_branch_on_value(&(word + value)))
            .with_globals("define i32 @same(i32 %a) { ret i32 %a }")
    };
    for defined in [
        "and i32 %word, 255",
        "shl i32 %word, 24",
        "select i1 false, i32 %word, i32 0",
    ] {
        make_test(&format!("%v = {defined}")).assert_output(&[0; 3]);
    }
    make_test("%v = or i32 %word, 1").assert_output(&[1; 3]);
    for undefined in [
        "and i32 %word, 256",
        "lshr i32 %word, 8",
        "udiv i32 %word, 3",
    ] {
        make_test(&format!("%v = {undefined}")).assert_error(Uninitialised, &[]);
    }
}

#[test]
fn reports_uninitialised_address() {
    let body = emit_alloca("%x", "[2 x ptr]")
        + "%undefined = load ptr, ptr %x\nstore i32 1, ptr %undefined";
    KernelTest::new(NVIDIA, 1, 1, body).assert_error(Uninitialised, &["the address of a store"]);
}

#[test]
fn reports_failing_instruction_only_when_executed() {
    let failing_instructions = [
        ("call void @llvm.trap()", Trap, "trapped"),
        (
            "call void asm sideeffect \"pmevent 7;\", \"\"()",
            Unsupported,
            "pmevent",
        ),
        ("call void %p()", Bounds, "not a function"),
    ];
    for (instruction, kind, substring) in failing_instructions {
        KernelTest::new(NVIDIA, 1, 4, emit_in_thread(3, instruction))
            .assert_error(kind, &[substring, "thread 3"]);
        KernelTest::new(NVIDIA, 1, 3, emit_in_thread(3, instruction)).assert_output(&[0]);
    }
}

#[test]
fn shifts_integer_wider_than_128_bits_by_constant() {
    let body = "%wide = zext i32 %tid to i320
        %up = shl i320 %wide, 191
        %down = lshr i320 %up, 128
        %back = lshr i320 %down, 61
        %result = trunc i320 %back to i32
        store i32 %result, ptr %thread_word";
    for arch in ALL_ARCHS {
        KernelTest::new(arch, 1, 4, body).assert_output(&[0, 4, 8, 12]);
    }
}
