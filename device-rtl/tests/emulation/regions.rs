//! Regions, their ICVs, and the stacks of globalized variables.

use std::ptr::{NonNull, without_provenance_mut};
use std::sync::Mutex;

use ompdevice_rtl::allocator::stack;
use ompdevice_rtl::arch::{Backend, Target};
use ompdevice_rtl::icv;
use ompdevice_rtl::mapping::state;
use ompdevice_rtl::parallelism::query;
use ompdevice_rtl::parallelism::region::dispatch;
use ompdevice_rtl::parallelism::state_machine;
use ompdevice_rtl::synchronization::team::Team;
use proptest::prelude::*;

use crate::GENERIC;
use crate::Kernel;
use crate::generate_grids;
use crate::generate_num_threads_clauses;
use crate::get_team_size;
use crate::make_clauses;
use crate::make_seeded_config;
use crate::run_in_region;
use crate::run_region;

proptest! {
    #![proptest_config(make_seeded_config(20))]

    #[test]
    fn nested_regions_preserve_ancestors_and_icvs(grid in generate_grids(1..=2), threads in generate_num_threads_clauses()) {
        run_in_region(grid, threads, |context| {
            let outer = Team::from_context(context);
            assert_eq!(outer.size, get_team_size(grid, threads));
            icv::set_default_allocator(100 + outer.thread_num as usize);
            run_region(context, None, |context| {
                run_region(context, Some(7), |context| {
                    assert_eq!((query::get_level(), Team::from_context(context).size, Team::get_current().thread_num), (3, 1, 0));
                    assert_eq!(query::get_ancestor_thread_num(1), outer.thread_num as i32);
                    assert_eq!([0, 1, 2, 4].map(query::get_team_size), [1, outer.size as i32, 1, -1]);
                    assert_eq!(icv::get_default_allocator(), 100 + outer.thread_num as usize);
                    icv::set_default_allocator(5);
                });
                assert_eq!(query::get_level(), 2);
            });
            assert_eq!((query::get_level(), Team::get_current().thread_num), (1, outer.thread_num));
            assert_eq!(icv::get_default_allocator(), 100 + outer.thread_num as usize);
        });
    }

    #[test]
    fn workers_run_each_region_with_its_captures(
        grid in generate_grids(1..=1),
        requests in proptest::collection::vec((generate_num_threads_clauses(), 1..60_usize), 3),
    ) {
        let executed = Mutex::new(Vec::new());
        let body = |captures: *const state_machine::Capture, count: usize| {
            let team = Team::get_current();
            team.barrier();
            // SAFETY: the region has `count` captures.
            let number = unsafe { *captures.add(count - 1) }.addr();
            executed.lock().unwrap().push((number, team.thread_num, team.size));
        };
        let main = |context| {
            for (number, &(threads, count)) in requests.iter().enumerate() {
                let captures = vec![without_provenance_mut(number); count];
                // The wrapper is never called, so its address can encode the count.
                let wrapper = NonNull::new(without_provenance_mut(count)).unwrap();
                // SAFETY: `captures` has `count` elements.
                if !unsafe { dispatch(context, make_clauses(threads), wrapper, captures.as_ptr(), count) } {
                    run_region(context, threads, |_| body(captures.as_ptr(), count));
                }
            }
        };
        Kernel::new(GENERIC).run_with_workers(grid, main, || loop {
            Target::block_barrier();
            // SAFETY: this is a worker between the two barriers.
            match unsafe { state_machine::fetch_work() } {
                (work_function, _) if work_function.is_null() => return,
                // SAFETY: the main thread shared the captures before the barrier.
                (work_function, true) => body(unsafe { state_machine::get_shared_captures() }, work_function.addr()),
                (_, false) => {}
            }
            Target::block_barrier();
        });

        let available = grid.threads.saturating_sub(grid.warp_size).max(1);
        let sizes = requests.iter().map(|(threads, _)| threads.unwrap_or(available).min(available)).enumerate();
        let expected: Vec<_> = sizes.flat_map(|(number, size)| (0..size).map(move |thread| (number, thread, size))).collect();
        let mut executed = executed.into_inner().unwrap();
        executed.sort_unstable();
        prop_assert_eq!(executed, expected);
    }

    #[test]
    fn stack_blocks_are_aligned_and_disjoint_after_overflow(
        grid in generate_grids(1..=2),
        sizes in proptest::collection::vec(prop_oneof![0..40_usize, 0..2000_usize], 1..6),
        has_generic_flags: bool,
    ) {
        run_in_region(grid, None, |context| {
            let team = Team::from_context(context);
            if has_generic_flags {
                // As a bare kernel's uninitialized flags may be, though all of its threads run.
                team.barrier();
                state::set_kernel_flags(state::KernelFlags::empty());
            }
            let mut first_addresses = Vec::new();
            for _ in 0..2 {
                let blocks: Vec<_> = sizes.iter().zip(0_u8..).map(|(&size, n)| (stack::push(size), size, (team.thread_num as u8).wrapping_mul(7).wrapping_add(n))).collect();
                for &(block, size, fill_byte) in &blocks {
                    assert_eq!(block.addr().get() % 16, 0);
                    // SAFETY: the block has `size` bytes.
                    unsafe { block.write_bytes(fill_byte, size) };
                }
                team.barrier();
                first_addresses.push(Some(blocks[0].0).filter(|block| Target::is_shared(block.as_ptr())));
                for (block, size, fill_byte) in blocks.into_iter().rev() {
                    // SAFETY: the block has `size` bytes, and is freed once, in reverse order.
                    unsafe {
                        assert!(NonNull::slice_from_raw_parts(block, size).as_ref().iter().all(|&byte| byte == fill_byte));
                        stack::pop(block, size);
                    }
                }
            }
            assert_eq!(first_addresses[0], first_addresses[1], "the stack is empty again");
        });
    }
}
