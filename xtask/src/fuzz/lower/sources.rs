//! Assembles procedures into source files, with a main program that checks each kernel.

use crate::fuzz::tree::{Language, Tree};

/// The text of a program's source files.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sources {
    pub main: String,
    /// The second file, which `main` depends on.
    pub external: Option<String>,
}

/// The generated parts of one source file.
#[derive(Default)]
pub struct Unit {
    /// C's prototypes and global variables.
    pub declarations: Vec<String>,
    pub routines: Vec<String>,
    pub kernels: Vec<String>,
}

const MACROS: &str = "\
#ifdef _OPENMP
#define OPENMP_OR(openmp, serial) (openmp)
#else
#define OPENMP_OR(openmp, serial) (serial)
#endif
";

const C_PRELUDE: &str = "\
#ifdef _OPENMP
#include <omp.h>
#endif
#include <stdio.h>

struct pair { unsigned total; unsigned long bits; };

#pragma omp declare target
static inline unsigned mix(unsigned a, unsigned b) {
  a = (a * 31 + b) * 2654435761u + 12345;
  return (a ^ a >> 15) & 0x3fffffff;
}
static inline void combine_pairs(struct pair *out, const struct pair *in) {
  out->total += in->total;
  out->bits ^= in->bits;
}
#pragma omp declare reduction(combine : struct pair : combine_pairs(&omp_out, &omp_in)) initializer(omp_priv = {0, 0})
";

const C_CHECK: &str = r#"static void check_kernel(int id, unsigned checksum, int expected, int *status) {
  printf("kernel %d: checksum %u\n", id, checksum);
  if (expected >= 0 && checksum != expected) {
    printf("kernel %d: wrong answer, expected %d\n", id, expected);
    *status = 1;
  }
  fflush(stdout);
}
"#;

const FORTRAN_PAIR: &str = "\
type pair
  integer :: total
  integer(8) :: bits
end type
";

/// Each module has its own copy, so that a single file's kernels need no other file.
const FORTRAN_MIX: &str = "\
pure integer function mix(a, b)
  !$omp declare target
  integer, value :: a, b
  integer(8) :: wide
  wide = a * 1103515245_8 + b * 214013_8 + 2531011_8
  mix = int(iand(ieor(wide, ishft(wide, -23)), 1073741823_8))
end function
";

const FORTRAN_CHECK: &str = "\
subroutine check_kernel(id, checksum, expected, status)
  integer :: id, checksum, expected, status
  print '(a, i0, a, i0)', 'kernel ', id, ': checksum ', checksum
  if (expected >= 0 .and. checksum /= expected) then
    print '(a, i0, a, i0)', 'kernel ', id, ': wrong answer, expected ', expected
    status = 1
  end if
  flush(6)
end subroutine
";

pub fn assemble_sources(
    tree: &Tree,
    main: &Unit,
    external: &Unit,
    expected_checksums: &[u32],
) -> Sources {
    let checks = String::from_iter(tree.list_kernels().enumerate().map(|(index, kernel)| {
        let (id, hash) = (kernel.id, kernel.salt % 1000);
        let expected = expected_checksums.get(index).map_or(-1, |&checksum| i64::from(checksum));
        tree.language.select(
            format!("  check_kernel({id}, run_kernel{id}({hash}, zero), {expected}, &status);\n"),
            format!("  checksum = 0\n  call run_kernel{id}({hash}, zero, checksum)\n  call check_kernel({id}, checksum, {expected}, status)\n"),
        )
    }));
    let has_external = !external.routines.is_empty();
    let (external_text, main_text) = match tree.language {
        Language::C => (
            format_c_unit(external, &[]),
            format_c_main(main, external, &checks),
        ),
        Language::Fortran => (
            format_fortran_module("routines", FORTRAN_PAIR, "", external),
            format_fortran_main(main, has_external, &checks),
        ),
    };
    Sources {
        main: main_text,
        external: has_external.then_some(external_text),
    }
}

fn format_c_unit(unit: &Unit, imports: &[String]) -> String {
    let declarations = [imports, &unit.declarations].concat().join("\n");
    let routines = unit.routines.join("\n");
    format!("{MACROS}{C_PRELUDE}{declarations}\n\n{routines}#pragma omp end declare target\n")
}

fn format_c_main(main: &Unit, external: &Unit, checks: &str) -> String {
    let (unit, kernels) = (
        format_c_unit(main, &external.declarations),
        main.kernels.join("\n"),
    );
    format!(
        "{unit}\n{kernels}\n{C_CHECK}\nint main(void) {{\n  volatile int zero = 0;\n  int status = 0;\n{checks}  return status;\n}}\n"
    )
}

fn format_fortran_module(name: &str, types: &str, imports: &str, unit: &Unit) -> String {
    let procedures = [&unit.routines[..], &unit.kernels].concat().join("\n");
    format!(
        "{MACROS}module {name}\n!$ use omp_lib\n{imports}implicit none\nprivate :: mix\n{types}contains\n{FORTRAN_MIX}\n{procedures}end module\n"
    )
}

fn format_fortran_main(main: &Unit, has_external: bool, checks: &str) -> String {
    let (types, imports) = if has_external {
        ("", "use routines\n")
    } else {
        (FORTRAN_PAIR, "")
    };
    let module = format_fortran_module("kernels", types, imports, main);
    format!(
        "{module}\nprogram main\n  use kernels\n  implicit none\n  integer :: zero, checksum, status\n  \
         zero = min(command_argument_count(), 0)\n  status = 0\n{checks}  if (status /= 0) stop 1\n\
         contains\n{FORTRAN_CHECK}end program\n"
    )
}
