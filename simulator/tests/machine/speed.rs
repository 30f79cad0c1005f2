//! The simulator's own speed and memory. These need an optimised build, and a process each:
//!
//! ```sh
//! cargo test --release -p ompdevice-sim --test machine -- --ignored --nocapture speed::measure_loop_throughput
//! cargo test --release -p ompdevice-sim --test machine -- --ignored --nocapture speed::measure_grid_scaling
//! ```

use crate::kernel::*;

/// Returns the process's user time in seconds and its peak resident set size in KiB.
fn get_resource_usage() -> (f64, i64) {
    // SAFETY: zeros are a valid `rusage`, which the call fills in.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_SELF, &mut usage);
        usage
    };
    let time = usage.ru_utime;
    (
        time.tv_sec as f64 + time.tv_usec as f64 / 1e6,
        usage.ru_maxrss,
    )
}

fn measure_user_seconds(test: &KernelTest) -> f64 {
    let (start, _) = get_resource_usage();
    test.run(1).unwrap();
    get_resource_usage().0 - start
}

#[test]
#[ignore = "a measurement"]
fn measure_loop_throughput() {
    const ITERATIONS: u32 = 200_000;
    const THREADS: u32 = 128;
    // Each loop has six instructions, including three for loop control.
    let arithmetic =
        "%a = mul i32 %iteration, %tid\n%b = xor i32 %a, %iteration\n%c = lshr i32 %b, 3";
    let memory = "%a = load i32, ptr %thread_word\n%b = add i32 %a, %iteration\nstore i32 %b, ptr %thread_word";
    for (name, instructions) in [("arithmetic", arithmetic), ("load and store", memory)] {
        let body = format!(
            "br label %loop
            loop:
            %iteration = phi i32 [0, %entry], [%next, %loop]
            {instructions}
            %next = add i32 %iteration, 1
            %is_last = icmp eq i32 %next, {ITERATIONS}
            br i1 %is_last, label %end, label %loop
            end:"
        );
        for arch in [NVIDIA, WAVE64] {
            for (check, min_rate) in [(false, 100.0), (true, 10.0)] {
                let test = KernelTest::new(arch, 1, THREADS, &body)
                    .with_config(|config| config.check = check);
                let rate = f64::from(6 * ITERATIONS * THREADS) / measure_user_seconds(&test) / 1e6;
                println!(
                    "{name}, {arch}, checks {check}: {rate:.0} million lane-instructions a second"
                );
                assert!(rate >= min_rate);
            }
        }
    }
}

#[test]
#[ignore = "a measurement"]
fn measure_grid_scaling() {
    let body = "%element = getelementptr i32, ptr addrspace(3) @tile, i32 %tid
        store i32 %team, ptr addrspace(3) %element
        SYNC
        %first = load i32, ptr addrspace(3) @tile
        atomicrmw add ptr %thread_word, i32 %first monotonic";
    let [smallest, _, largest] = [3_200, 32_000, 320_000].map(|teams| {
        let test = KernelTest::new(NVIDIA, teams, 128, body)
            .with_globals("@tile = addrspace(3) global [128 x i32] undef");
        let (time, (_, peak)) = (measure_user_seconds(&test), get_resource_usage());
        println!(
            "{teams} teams, with checks: {time:.2} s, {} MiB",
            peak / 1024
        );
        peak
    });
    assert!(largest - smallest < 1024);
}
