//! The names of std's own methods, as of Rust 1.95. On the host they come before a trait's.

use syn::{Ident, Type};

use crate::names::is_among;

/// The methods of floats that take `self`.
const FLOATS: &str = "abs acos acosh asin asinh atan atan2 atanh cbrt ceil clamp copysign cos cosh \
    div_euclid exp exp2 exp_m1 floor fract hypot is_finite is_infinite is_nan is_normal \
    is_sign_negative is_sign_positive is_subnormal ln ln_1p log log10 log2 max midpoint min mul_add \
    next_down next_up powf powi recip rem_euclid round round_ties_even signum sin sin_cos sinh sqrt \
    tan tanh to_be_bytes to_bits to_degrees to_le_bytes to_ne_bytes to_radians trunc";

/// Those of all integers.
const INTS: &str = "abs_diff checked_add checked_div checked_div_euclid checked_ilog checked_ilog10 \
    checked_ilog2 checked_mul checked_neg checked_pow checked_rem checked_rem_euclid checked_shl \
    checked_shr checked_sub count_ones count_zeros div_euclid ilog ilog10 ilog2 isqrt leading_ones \
    leading_zeros midpoint overflowing_add overflowing_div overflowing_div_euclid overflowing_mul \
    overflowing_neg overflowing_pow overflowing_rem overflowing_rem_euclid overflowing_shl \
    overflowing_shr overflowing_sub pow rem_euclid reverse_bits rotate_left rotate_right \
    saturating_add saturating_div saturating_mul saturating_pow saturating_sub swap_bytes to_be \
    to_be_bytes to_le to_le_bytes to_ne_bytes trailing_ones trailing_zeros unbounded_shl \
    unbounded_shr wrapping_add wrapping_div wrapping_div_euclid wrapping_mul wrapping_neg \
    wrapping_pow wrapping_rem wrapping_rem_euclid wrapping_shl wrapping_shr wrapping_sub";

const SIGNED: &str = "abs cast_unsigned checked_abs checked_add_unsigned checked_isqrt \
    checked_sub_unsigned is_negative is_positive overflowing_abs overflowing_add_unsigned \
    overflowing_sub_unsigned saturating_abs saturating_add_unsigned saturating_neg \
    saturating_sub_unsigned signum unsigned_abs wrapping_abs wrapping_add_unsigned \
    wrapping_sub_unsigned";

const UNSIGNED: &str = "borrowing_sub carrying_add carrying_mul cast_signed checked_add_signed \
    checked_next_multiple_of checked_next_power_of_two checked_sub_signed div_ceil is_multiple_of \
    is_power_of_two next_multiple_of next_power_of_two overflowing_add_signed \
    overflowing_sub_signed saturating_add_signed saturating_sub_signed wrapping_add_signed \
    wrapping_sub_signed";

const FLOAT_TYPES: &str = "f32 f64";
const SIGNED_TYPES: &str = "i8 i16 i32 i64 i128 isize";
const UNSIGNED_TYPES: &str = "u8 u16 u32 u64 u128 usize";

/// Types, with the methods that they have on the host alone. `[]` is a slice and `[;]` an array. A
/// name that gains a companion function may stay here.
const HOST_ONLY: &[(&[&str], &str)] = &[
    (&[FLOAT_TYPES], "abs_sub classify"),
    (
        &[SIGNED_TYPES, UNSIGNED_TYPES],
        "strict_add strict_div strict_div_euclid strict_mul strict_neg strict_pow strict_rem \
        strict_rem_euclid strict_shl strict_shr strict_sub",
    ),
    (
        &[SIGNED_TYPES],
        "strict_abs strict_add_unsigned strict_sub_unsigned",
    ),
    (
        &[UNSIGNED_TYPES],
        "carrying_mul_add checked_signed_diff strict_add_signed strict_sub_signed",
    ),
    (
        &["u8 char []"],
        "eq_ignore_ascii_case is_ascii make_ascii_lowercase make_ascii_uppercase \
        to_ascii_lowercase to_ascii_uppercase",
    ),
    (
        &["u8 char"],
        "is_ascii_alphabetic is_ascii_alphanumeric is_ascii_control is_ascii_digit \
        is_ascii_graphic is_ascii_hexdigit is_ascii_lowercase is_ascii_punctuation \
        is_ascii_uppercase is_ascii_whitespace",
    ),
    (&["u8 []"], "escape_ascii"),
    (
        &["char"],
        "encode_utf16 encode_utf8 escape_debug escape_default escape_unicode is_alphabetic \
        is_alphanumeric is_control is_digit is_lowercase is_numeric is_uppercase is_whitespace \
        len_utf16 len_utf8 to_digit to_lowercase to_uppercase",
    ),
    (
        &["[]"],
        "array_windows as_array as_chunks as_chunks_mut as_flattened as_flattened_mut \
        as_mut_array as_mut_ptr_range as_ptr_range as_rchunks as_rchunks_mut binary_search \
        binary_search_by binary_search_by_key chunk_by chunk_by_mut clone_from_slice concat connect \
        copy_within element_offset ends_with fill_with first_chunk first_chunk_mut get_disjoint_mut \
        is_sorted is_sorted_by is_sorted_by_key join last_chunk last_chunk_mut rchunks \
        rchunks_exact rchunks_exact_mut rchunks_mut repeat rotate_left rotate_right rsplit \
        rsplit_mut rsplitn rsplitn_mut select_nth_unstable select_nth_unstable_by \
        select_nth_unstable_by_key sort sort_by sort_by_cached_key sort_by_key sort_unstable \
        sort_unstable_by sort_unstable_by_key split split_at_checked split_at_mut_checked \
        split_first_chunk split_first_chunk_mut split_first_mut split_inclusive \
        split_inclusive_mut split_last_chunk split_last_chunk_mut split_last_mut split_mut \
        split_off split_off_first split_off_first_mut split_off_last split_off_last_mut \
        split_off_mut splitn splitn_mut starts_with strip_prefix strip_suffix swap_with_slice \
        trim_ascii trim_ascii_end trim_ascii_start utf8_chunks",
    ),
    (&["[;]"], "each_mut each_ref"),
    (
        &["Option Result"],
        "as_deref as_deref_mut flatten inspect iter iter_mut transpose",
    ),
    (
        &["Option"],
        "as_mut_slice as_pin_mut as_pin_ref as_slice get_or_insert_default get_or_insert_with \
        insert take_if unzip",
    ),
    (
        &["Result"],
        "and as_mut as_ref cloned copied expect_err inspect_err is_err_and is_ok_and map_or_else or \
        or_else unwrap_err",
    ),
];

/// Whether floats, signed integers and unsigned ones have `method`, by value and with a companion
/// function.
pub fn numbers_with(method: &Ident) -> [bool; 3] {
    let all = is_among(method, INTS);
    [
        is_among(method, FLOATS),
        all || is_among(method, SIGNED),
        all || is_among(method, UNSIGNED),
    ]
}

/// The name of the family of `ty`, if that is spelled as a number that has `function` in std.
pub fn family_with(ty: &Type, function: &Ident) -> Option<&'static str> {
    const BYTES: &str = "from_be_bytes from_le_bytes from_ne_bytes";
    let Type::Path(path) = ty else {
        return None;
    };
    let (ty, [floats, signed, unsigned]) = (path.path.get_ident()?, numbers_with(function));
    let has = |listed: bool, others: &str| {
        listed || is_among(function, BYTES) || is_among(function, others)
    };
    if is_among(ty, FLOAT_TYPES) {
        return has(floats, "from_bits total_cmp").then_some("Floats");
    }
    let listed = if is_among(ty, SIGNED_TYPES) {
        signed
    } else {
        is_among(ty, UNSIGNED_TYPES).then_some(unsigned)?
    };
    has(listed, "from_be from_le").then_some("Ints")
}

/// The types on which std may have `method` with no companion function.
pub fn host_only(method: &Ident) -> Vec<String> {
    HOST_ONLY
        .iter()
        .filter(|(_, methods)| is_among(method, methods))
        .flat_map(|(types, _)| types.iter().flat_map(|list| list.split(' ')))
        .map(str::to_owned)
        .collect()
}
