//! Choosing the instruction set at run time.

use std::sync::LazyLock;

use fearless_simd::Level;

/// The instruction sets that this processor runs, best first.
fn supported() -> Vec<(&'static str, Level)> {
    let best = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let sets = [("avx512", best.as_avx512().map(Level::Avx512)), ("avx2", best.as_avx2().map(Level::Avx2))];
    #[cfg(target_arch = "aarch64")]
    let sets = [("neon", best.as_neon().map(Level::Neon))];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64", target_arch = "aarch64")))]
    let sets = [("portable", Some(best)); 0];
    let found = sets.into_iter().filter_map(|(name, level)| Some((name, level?)));
    found.chain([("portable", Level::fallback())]).collect()
}

static CHOSEN: LazyLock<(&str, Level)> = LazyLock::new(|| {
    let (sets, wanted) = (supported(), std::env::var("SCHUSS_SIMD").unwrap_or_default());
    *sets.iter().find(|(name, _)| *name == wanted).unwrap_or(&sets[0])
});

/// The name of the instruction set in use: the best that the processor has, unless the
/// environment variable `SCHUSS_SIMD` names another that it has.
pub fn name() -> &'static str {
    CHOSEN.0
}

#[cfg(not(test))]
#[inline]
pub(crate) fn level() -> Level {
    CHOSEN.1
}

#[cfg(test)]
thread_local!(static UNDER_TEST: std::cell::Cell<Level> = std::cell::Cell::new(CHOSEN.1));

#[cfg(test)]
pub(crate) fn level() -> Level {
    UNDER_TEST.get()
}

/// Runs a test once with each instruction set that this processor has.
#[cfg(test)]
pub(crate) fn at_each_level(test: impl Fn()) {
    for (name, level) in supported() {
        println!("instruction set: {name}");
        UNDER_TEST.set(level);
        test();
    }
}

/// Hints that `values[index]` will be read soon. The index may be out of range.
#[inline(always)]
pub(crate) fn prefetch<T>(values: &[T], index: usize) {
    let _address = values.as_ptr().wrapping_add(index);
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, and it never faults, whatever the address.
    unsafe {
        std::arch::x86_64::_mm_prefetch(_address.cast(), std::arch::x86_64::_MM_HINT_T0);
    }
}

/// Evaluates an expression that is generic over the SIMD token, for the instruction set in use.
/// Whatever it calls must be `#[inline(always)]` to be compiled for that set.
///
/// The library's own dispatch would also compile everything for two levels of SSE, which almost doubles the build.
macro_rules! vectorised {
    (@with $token:expr, $simd:pat => $body:expr) => {{
        let token = $token;
        let $simd = token;
        fearless_simd::Simd::vectorize(
            token,
            #[inline(always)]
            || $body,
        )
    }};
    ($simd:pat => $body:expr) => {
        match $crate::simd::level() {
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            fearless_simd::Level::Avx512(token) => $crate::simd::vectorised!(@with token, $simd => $body),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            fearless_simd::Level::Avx2(token) => $crate::simd::vectorised!(@with token, $simd => $body),
            #[cfg(target_arch = "aarch64")]
            fearless_simd::Level::Neon(token) => $crate::simd::vectorised!(@with token, $simd => $body),
            _ => $crate::simd::vectorised!(@with fearless_simd::Fallback::new(), $simd => $body),
        }
    };
}
pub(crate) use vectorised;
