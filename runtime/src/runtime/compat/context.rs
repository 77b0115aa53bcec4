//! Entering a tokio runtime with a guard that may be dropped in any order.
//!
//! tokio's guards panic unless they are dropped innermost first. So they live in a stack of the
//! thread's own, and one whose owner has let go stays there until all above it have gone too.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use tokio::runtime::{EnterGuard, Handle};

thread_local!(static STACK: RefCell<Vec<Level>> = const { RefCell::new(Vec::new()) });

struct Level {
    wanted: bool,
    /// Left behind if it is still here when the thread exits, since tokio's own thread-local may be
    /// gone by then. Only a guard that is forgotten, or kept in a thread-local, comes to that.
    context: ManuallyDrop<Context>,
}

/// A guard and what it borrows, which are dropped in that order.
struct Context {
    _guard: EnterGuard<'static>,
    _handle: Arc<Handle>,
}

/// Keeps a tokio runtime current on this thread.
#[derive(Debug)]
pub(in crate::runtime) struct Entered {
    level: usize,
    not_send: PhantomData<*const ()>,
}

pub(super) fn enter(handle: &Arc<Handle>) -> Option<Entered> {
    let push = |stack: &RefCell<Vec<Level>>| {
        // SAFETY: the reference lives only in the guard. `Context` keeps the `Arc`, whose contents
        // never move, until after it has dropped the guard, and gives neither of them out.
        let borrowed: &'static Handle = unsafe { &*Arc::as_ptr(handle) };
        let context = ManuallyDrop::new(Context {
            _guard: borrowed.enter(),
            _handle: handle.clone(),
        });
        let mut stack = stack.borrow_mut();
        let (level, wanted, not_send) = (stack.len(), true, PhantomData);
        stack.push(Level { wanted, context });
        Entered { level, not_send }
    };
    tokio_is_here().then(|| STACK.try_with(push).ok())?
}

impl Drop for Entered {
    fn drop(&mut self) {
        let _ = STACK.try_with(|stack| {
            stack.borrow_mut()[self.level].wanted = false;
            let pop = || stack.borrow_mut().pop_if(|level| !level.wanted);
            while let Some(Level { context, .. }) = pop() {
                if tokio_is_here() {
                    drop(ManuallyDrop::into_inner(context));
                }
            }
        });
    }
}

/// False once an exiting thread has destroyed tokio's thread-local, when its guards would panic.
fn tokio_is_here() -> bool {
    !Handle::try_current().is_err_and(|error| error.is_thread_local_destroyed())
}
