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
    runtime: PhantomData<&'a Handle>,
}

pub(super) fn enter(runtime: &Handle) -> EnterGuard<'_> {
    let entry = Rc::new(runtime.clone());
    // A thread whose thread-locals are being destroyed has only the default runtime.
    let _ = ENTERED.try_with(|entered| entered.borrow_mut().push(entry.clone()));
    let runtime = PhantomData;
    EnterGuard { entry, runtime }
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
