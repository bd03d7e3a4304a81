//! Turns a tool's closures into hooks that the core can run, whichever library it is in.

use std::ffi::c_void;
use std::mem::ManuallyDrop;

use super::guard::Guard;
use super::{AnyCall, AnyResult, Args, Function, Outcome};
use crate::Call;
use crate::abi::{Bytes, Hook, STATE_ALIGNMENT, flag};
use crate::declaration::Declaration;

/// What the first half of an `around` hook decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow<S, R> {
    /// Go on with the call, and give this to the second half.
    Proceed(S),
    /// Give the program this result. The real function, the hooks added after this one and this
    /// one's second half do not run.
    Skip(R),
}

/// Where a tool adds its hooks.
///
/// Hooks nest in the order in which tools were given and, within a tool, in which they were added:
/// what runs before the call runs in that order, and what runs after it in reverse. A hook's own
/// calls into wrapped libraries go straight through. If the call ends by an exception, nothing
/// runs after it.
pub struct Hooks {
    guard: &'static Guard,
    list: Vec<Hook>,
}

/// A hook's two halves, with `S` passed between them.
struct Halves<B, A> {
    guard: &'static Guard,
    before: B,
    after: A,
}

impl Hooks {
    pub(super) fn new(guard: &'static Guard) -> Self {
        Self { guard, list: Vec::new() }
    }

    pub(super) fn into_list(self) -> Vec<Hook> {
        self.list
    }

    /// Runs `hook` before each call to `F`.
    pub fn before<F: Function>(&mut self, hook: impl Fn(&Args<F>) + Sync + 'static) {
        // SAFETY: the core gives the hook only calls whose arguments are laid out as an `F`.
        self.add_before(Target::Typed(F::declaration()), move |call| hook(&unsafe { Args::new(call) }));
    }

    /// Runs `hook` after each call to `F`.
    pub fn after<F: Function>(&mut self, hook: impl Fn(&Args<F>, &Outcome<F::Result>) + Sync + 'static) {
        // SAFETY: as in `before`, and the call has returned.
        self.add_after(Target::Typed(F::declaration()), move |call| unsafe {
            hook(&Args::new(call), &outcome::<F>(call))
        });
    }

    /// Runs `before`, which may change the arguments or skip the call, then the call, then `after`,
    /// which may replace the result.
    ///
    /// Write `hooks.around::<F, _>(…)`; the second type is what passes from one half to the other.
    ///
    /// ```
    /// use std::ffi::{c_int, c_void};
    /// use waylay::tool::{Hooks, Proceed, Skip};
    ///
    /// #[waylay::intercept(lib = "libz")]
    /// unsafe extern "C" {
    ///     pub fn gzflush(file: *mut c_void, flush: c_int) -> c_int;
    /// }
    ///
    /// fn skip_partial_flushes(hooks: &mut Hooks) {
    ///     hooks.around::<gzflush, _>(|args| if args.flush == 1 { Skip(0) } else { Proceed(()) }, |(), _| {});
    /// }
    /// ```
    pub fn around<F: Function, S>(
        &mut self,
        before: impl Fn(&mut Args<F>) -> Flow<S, F::Result> + Sync + 'static,
        after: impl Fn(S, &mut Outcome<F::Result>) + Sync + 'static,
    ) {
        // SAFETY: as in `before`; the wrapper has room for a result, which holds one afterwards.
        self.add_around(
            Target::Typed(F::declaration()),
            move |call| match before(&mut unsafe { Args::new(call) }) {
                Flow::Proceed(state) => Flow::Proceed(state),
                Flow::Skip(result) => {
                    // SAFETY: the wrapper has room for a result.
                    unsafe { result_place::<F>(call).write(result) };
                    Flow::Skip(())
                }
            },
            // SAFETY: the call has returned, and its result is moved out and back in.
            move |state, call| unsafe {
                let mut outcome = outcome::<F>(call);
                after(state, &mut outcome);
                AnyCall::new(call).set_errno(outcome.errno);
                result_place::<F>(call).write((&raw const outcome.result).read());
            },
        );
    }

    /// Runs `hook` before each call to a function whose name `glob` chooses.
    pub fn before_any(&mut self, glob: impl AsRef<str>, hook: impl Fn(&AnyCall) + Sync + 'static) {
        // SAFETY: the core passes a call that is running its hooks.
        self.add_before(Target::Named(glob.as_ref()), move |call| hook(&unsafe { AnyCall::new(call) }));
    }

    /// Runs `hook` after each call to a function whose name `glob` chooses. For an untimed
    /// function it runs just before the call, with no result.
    pub fn after_any(
        &mut self,
        glob: impl AsRef<str>,
        hook: impl Fn(&AnyCall, &Outcome<AnyResult>) + Sync + 'static,
    ) {
        // SAFETY: the core passes a call that has returned.
        self.add_after(Target::Named(glob.as_ref()), move |call| unsafe {
            let any = AnyCall::new(call);
            hook(&any, &Outcome::new(call, any.result()));
        });
    }

    /// Like [`around`](Self::around), for the functions whose names `glob` chooses. The number in
    /// [`Flow::Skip`] is converted to the function's result; a call that
    /// [cannot be skipped](AnyCall::can_skip) is made all the same.
    pub fn around_any<S>(
        &mut self,
        glob: impl AsRef<str>,
        before: impl Fn(&AnyCall) -> Flow<S, i64> + Sync + 'static,
        after: impl Fn(S, &Outcome<AnyResult>) + Sync + 'static,
    ) {
        self.add_around(
            Target::Named(glob.as_ref()),
            move |call| {
                // SAFETY: the core passes a call that is running its hooks.
                let call = unsafe { AnyCall::new(call) };
                match before(&call) {
                    Flow::Proceed(state) => Flow::Proceed(Some(state)),
                    Flow::Skip(number) if call.set_result(number) => Flow::Skip(()),
                    Flow::Skip(_) => Flow::Proceed(None),
                }
            },
            move |state, call| {
                if let Some(state) = state {
                    // SAFETY: the core passes a call that has returned.
                    after(state, &unsafe { Outcome::new(call, AnyCall::new(call).result()) });
                }
            },
        );
    }

    fn add_before<B: Fn(*mut Call) + Sync + 'static>(&mut self, target: Target, before: B) {
        unsafe extern "C" fn run<B: Fn(*mut Call)>(data: *const c_void, call: *mut Call, _: *mut u8) -> bool {
            // SAFETY: the core passes back the hook's data.
            let halves = unsafe { &*data.cast::<Halves<B, ()>>() };
            halves.guard.run(|| (halves.before)(call));
            false
        }
        let hook = self.hook(target, before, ());
        self.list.push(Hook { before: Some(run::<B>), ..hook });
    }

    fn add_after<A: Fn(*mut Call) + Sync + 'static>(&mut self, target: Target, after: A) {
        unsafe extern "C" fn run<A: Fn(*mut Call)>(data: *const c_void, call: *mut Call, _: *mut u8) {
            // SAFETY: the core passes back the hook's data, and a call.
            let (halves, returned) =
                unsafe { (&*data.cast::<Halves<(), A>>(), !(*call).has(flag::UNWINDING)) };
            if returned {
                halves.guard.run(|| (halves.after)(call));
            }
        }
        let hook = self.hook(target, (), after);
        self.list.push(Hook { after: Some(run::<A>), ..hook });
    }

    fn add_around<S, B, A>(&mut self, target: Target, before: B, after: A)
    where
        B: Fn(*mut Call) -> Flow<S, ()> + Sync + 'static,
        A: Fn(S, *mut Call) + Sync + 'static,
    {
        unsafe extern "C" fn first<S, B, A>(data: *const c_void, call: *mut Call, state: *mut u8) -> bool
        where
            B: Fn(*mut Call) -> Flow<S, ()>,
        {
            // SAFETY: the core passes back the hook's data.
            let halves = unsafe { &*data.cast::<Halves<B, A>>() };
            let kept = match halves.guard.run(|| (halves.before)(call)) {
                Some(Flow::Skip(())) => return true,
                Some(Flow::Proceed(kept)) => Some(kept),
                None => None,
            };
            // SAFETY: the core gives the room that the hook asked for.
            unsafe { state.cast::<Option<S>>().write_unaligned(kept) };
            false
        }

        unsafe extern "C" fn second<S, B, A: Fn(S, *mut Call)>(
            data: *const c_void,
            call: *mut Call,
            state: *mut u8,
        ) {
            // SAFETY: the core passes back the hook's data, a call, and what `first` wrote.
            let (halves, returned, kept) = unsafe {
                (
                    &*data.cast::<Halves<B, A>>(),
                    !(*call).has(flag::UNWINDING),
                    state.cast::<Option<S>>().read_unaligned(),
                )
            };
            // Dropping the state is the tool's code too, so it happens under the guard or not at all.
            let kept = ManuallyDrop::new(kept);
            halves.guard.run(|| match ManuallyDrop::into_inner(kept) {
                Some(kept) if returned => (halves.after)(kept, call),
                _ => {}
            });
        }

        let state_size = size_of::<Option<S>>().next_multiple_of(STATE_ALIGNMENT);
        let hook = self.hook(target, before, after);
        self.list.push(Hook {
            state_size,
            before: Some(first::<S, B, A>),
            after: Some(second::<S, B, A>),
            ..hook
        });
    }

    fn hook<B, A>(&self, target: Target, before: B, after: A) -> Hook {
        let (declaration, pattern) = match target {
            Target::Typed(declaration) => (std::ptr::from_ref(declaration), ""),
            Target::Named(glob) => (std::ptr::null(), &*glob.to_owned().leak()),
        };
        let data = Box::into_raw(Box::new(Halves { guard: self.guard, before, after })).cast();
        Hook {
            declaration,
            pattern: Bytes::new(pattern.as_bytes()),
            data,
            state_size: 0,
            before: None,
            after: None,
        }
    }
}

enum Target<'a> {
    Typed(&'static Declaration),
    Named(&'a str),
}

/// # Safety
/// `call` is a call to `F` that is running its hooks.
#[inline(always)]
unsafe fn result_place<F: Function>(call: *mut Call) -> *mut F::Result {
    // SAFETY: the caller's promise.
    unsafe { (*(*call).hooked.as_ptr()).result.cast() }
}

/// A copy of the result, which the wrapper still owns.
///
/// # Safety
/// `call` is a call to `F` that has returned.
#[inline(always)]
unsafe fn outcome<F: Function>(call: *mut Call) -> ManuallyDrop<Outcome<F::Result>> {
    // SAFETY: the caller's promise.
    ManuallyDrop::new(unsafe { Outcome::new(call, result_place::<F>(call).read()) })
}
