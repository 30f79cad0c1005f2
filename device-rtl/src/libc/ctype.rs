//! Character classes and case conversion in the C locale.

/// C's `isspace`, which unlike Rust's includes the vertical tab.
pub const fn is_space(byte: u8) -> bool {
    byte.is_ascii_whitespace() || byte == 0x0B
}

/// A character class. The discriminant is its bit index in glibc's table, which is big-endian.
#[derive(Clone, Copy)]
pub enum CharacterClass {
    Upper,
    Lower,
    Alpha,
    Digit,
    HexDigit,
    Space,
    Print,
    Graph,
    Blank,
    Control,
    Punctuation,
    Alphanumeric,
}

impl CharacterClass {
    const ALL: [Self; 12] = [
        Self::Upper,
        Self::Lower,
        Self::Alpha,
        Self::Digit,
        Self::HexDigit,
        Self::Space,
        Self::Print,
        Self::Graph,
        Self::Blank,
        Self::Control,
        Self::Punctuation,
        Self::Alphanumeric,
    ];

    #[inline(always)]
    pub const fn contains(self, character: i32) -> bool {
        let byte = character as u8;
        byte as i32 == character
            && match self {
                Self::Upper => byte.is_ascii_uppercase(),
                Self::Lower => byte.is_ascii_lowercase(),
                Self::Alpha => byte.is_ascii_alphabetic(),
                Self::Digit => byte.is_ascii_digit(),
                Self::HexDigit => byte.is_ascii_hexdigit(),
                Self::Space => is_space(byte),
                Self::Print => byte.is_ascii_graphic() || byte == b' ',
                Self::Graph => byte.is_ascii_graphic(),
                Self::Blank => matches!(byte, b' ' | b'\t'),
                Self::Control => byte.is_ascii_control(),
                Self::Punctuation => byte.is_ascii_punctuation(),
                Self::Alphanumeric => byte.is_ascii_alphanumeric(),
            }
    }
}

pub const fn to_lowercase(character: i32) -> i32 {
    character + 32 * CharacterClass::Upper.contains(character) as i32
}

pub const fn to_uppercase(character: i32) -> i32 {
    character - 32 * CharacterClass::Lower.contains(character) as i32
}

const fn compute_class_mask(character: i32) -> u16 {
    let (mut mask, mut index) = (0u16, 0);
    while index < CharacterClass::ALL.len() {
        let class = CharacterClass::ALL[index];
        mask |= (class.contains(character) as u16) << class as u16;
        index += 1;
    }
    mask.swap_bytes()
}

/// Evaluates to the address of entry 0 in a table of `$function` for the characters -128 to 255.
macro_rules! build_table {
    ($function:ident: $entry:ty) => {{
        const TABLE: &[$entry; 384] = &{
            let (mut table, mut index) = ([0; 384], 0);
            while index < table.len() {
                table[index] = $function(index as i32 - 128);
                index += 1;
            }
            table
        };
        TABLE.as_ptr().wrapping_add(128)
    }};
}

// The macros in glibc's `ctype.h` index these tables instead of calling the functions.
pub const CLASS_TABLE: *const u16 = build_table!(compute_class_mask: u16);
pub const LOWERCASE_TABLE: *const i32 = build_table!(to_lowercase: i32);
pub const UPPERCASE_TABLE: *const i32 = build_table!(to_uppercase: i32);
