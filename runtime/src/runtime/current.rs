//! Which runtimes this thread has entered.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::rc::Rc;

use super::Handle;

thread_local! {
    /// Innermost last. The `Rc` lets a caller keep one without a borrow or an atomic count.
    ///
    /// It has no destructor, so that a runtime can be entered inside other thread-locals'.
    static ENTERED: ManuallyDrop<RefCell<Vec<Rc<Handle>>>> =
        const { ManuallyDrop::new(RefCell::new(Vec::new())) };
    static SWEEPER: Sweeper = const { Sweeper };
}

/// Frees [`ENTERED`] when its thread exits. After that, the last guard to be dropped does.
struct Sweeper;

impl Drop for Sweeper {
    fn drop(&mut self) {
        drop(ENTERED.try_with(|entered| entered.take()));
    }
}

fn push(entry: Rc<Handle>) {
    let _ = SWEEPER.try_with(|_| ());
    let _ = ENTERED.try_with(|entered| entered.borrow_mut().push(entry));
}

/// Keeps a runtime current on this thread; see [`Handle::enter`]. Guards may be dropped in any order.
#[derive(Debug)]
#[must_use = "the runtime is current only until the guard is dropped"]
pub struct EnterGuard<'a> {
    entry: Rc<Handle>,
    #[cfg(feature = "tokio-compat")]
    _tokio: Option<super::compat::Entered>,
    runtime: PhantomData<&'a Handle>,
}

/// The error of [`Handle::try_current`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("this thread is inside no gmp runtime")]
#[non_exhaustive]
pub struct TryCurrentError;

pub(super) fn enter(runtime: &Handle) -> EnterGuard<'_> {
    let entry = Rc::new(runtime.clone());
    push(entry.clone());
    EnterGuard {
        entry,
        #[cfg(feature = "tokio-compat")]
        _tokio: runtime.compat().get().and_then(|compat| compat.enter()),
        runtime: PhantomData,
    }
}

/// Makes `runtime` the outermost one of a new thread, until the thread exits.
#[cfg(feature = "tokio-compat")]
pub(super) fn enter_for_life(runtime: Handle) {
    push(Rc::new(runtime));
}

#[inline(always)]
pub(super) fn entered() -> Option<Rc<Handle>> {
    (ENTERED.try_with(|entered| entered.borrow().last().cloned())).ok()?
}

impl Drop for EnterGuard<'_> {
    fn drop(&mut self) {
        let _ = ENTERED.try_with(|entered| {
            let mut entered = entered.borrow_mut();
            if let Some(place) = (entered.iter()).rposition(|other| Rc::ptr_eq(other, &self.entry))
            {
                entered.remove(place);
            }
            if entered.is_empty() && SWEEPER.try_with(|_| ()).is_err() {
                *entered = Vec::new();
            }
        });
    }
}
