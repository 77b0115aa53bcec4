//! Which runtimes this thread has entered.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::rc::Rc;

use super::Handle;

thread_local! {
    /// Innermost last. The `Rc` lets a caller keep one without a borrow or an atomic count.
    static ENTERED: RefCell<Vec<Rc<Handle>>> = const { RefCell::new(Vec::new()) };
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
    // A thread whose thread-locals are being destroyed has only the default runtime.
    let _ = ENTERED.try_with(|entered| entered.borrow_mut().push(entry.clone()));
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
    ENTERED.with_borrow_mut(|entered| entered.push(Rc::new(runtime)));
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
        });
    }
}
