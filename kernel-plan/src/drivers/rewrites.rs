//! Legalising for one driver: the workarounds that are a pass each, in their order.

use lanefold_ir::Function;
use lanefold_ir::hardware::Dialect;
use lanefold_ir::launch::Work;
use lanefold_ir::legalize::{self, Hidden};

use super::{Driver, Workaround};

type Rewrite = (Workaround, fn(&mut Function));

/// Those that see the operations as the kernel wrote them.
const BEFORE: [Rewrite; 5] = [
    (Workaround::HideZeros, |function| {
        legalize::hide_float_operands(function, Hidden::All)
    }),
    (Workaround::HideZerosInQuotients, |function| {
        legalize::hide_float_operands(function, Hidden::Quotients)
    }),
    (Workaround::HideBounds, legalize::hide_float_bounds),
    (Workaround::HideTruncations, legalize::hide_truncations),
    (Workaround::ExpandDivisions, legalize::expand_wide_divisions),
];

/// Those that see them as the driver will. The mask of an index can be an idiom, so it comes first.
const AFTER: [Rewrite; 11] = [
    (Workaround::WidenIntegers, legalize::widen_narrow_integers),
    (Workaround::HideNegations, legalize::hide_negations),
    (
        Workaround::HideSignExtensions,
        legalize::hide_sign_extensions,
    ),
    (Workaround::MaskIndices, legalize::mask_local_indices),
    (Workaround::HideIdioms, legalize::hide_idioms),
    (
        Workaround::HideComparisons,
        legalize::hide_float_comparisons,
    ),
    (Workaround::HideArguments, legalize::hide_library_arguments),
    (Workaround::HideSigns, legalize::hide_signs),
    (Workaround::HideChoices, legalize::hide_float_choices),
    (Workaround::VaryCarried, legalize::vary_carried_values),
    (Workaround::UnpairLoops, legalize::unpair_loops),
];

/// Those for a kernel whose items are the driver's. Items run as loops only in a kernel with no call
/// and no choice. A hidden bound would look like a call, so `HideExtremes` comes last.
const ITEMS: [Rewrite; 3] = [
    (Workaround::HideIdFactors, legalize::hide_id_factors),
    (Workaround::ScalarLoops, legalize::keep_loops_scalar),
    (Workaround::HideExtremes, legalize::hide_extremes),
];

impl Driver {
    /// Leaves only operations for which this driver gives Rust's result.
    pub(crate) fn legalize(&self, function: &mut Function, dialect: Dialect, work: &Work) {
        self.rewrite(function, &BEFORE);
        legalize::legalize(function, dialect);
        self.rewrite(function, &AFTER);
        if !matches!(work, Work::Loops(_)) {
            self.rewrite(function, &ITEMS);
        }
    }

    fn rewrite(&self, function: &mut Function, rewrites: &[Rewrite]) {
        for &(workaround, pass) in rewrites {
            if self.needs(workaround) {
                pass(function);
            }
        }
    }
}
