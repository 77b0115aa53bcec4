//! Values that belong to a future, and are in place whenever it is polled or dropped.

use std::cell::RefCell;
use std::fmt;
use std::mem::ManuallyDrop;
use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

/// Declares [task-local keys](crate::task::LocalKey).
///
/// ```
/// gmp::task_local! {
///     static REQUEST: u32;
/// }
///
/// gmp::block_on(REQUEST.scope(7, async {
///     gmp::task::yield_now().await;
///     assert_eq!(REQUEST.get(), 7);
/// }));
/// ```
#[macro_export]
macro_rules! task_local {
    ($($(#[$attribute:meta])* $visibility:vis static $name:ident: $type:ty);* $(;)?) => {$(
        $(#[$attribute])*
        $visibility static $name: $crate::task::LocalKey<$type> = {
            ::std::thread_local! {
                static __SLOT: ::std::mem::ManuallyDrop<
                    ::std::cell::RefCell<::std::option::Option<$type>>,
                > = const {
                    ::std::mem::ManuallyDrop::new(::std::cell::RefCell::new(
                        ::std::option::Option::None,
                    ))
                };
            }
            $crate::task::LocalKey { __slot: __SLOT }
        };
    )*};
}

/// A key that [`task_local!`](crate::task_local) declares. It has a value only inside a
/// [`scope`](Self::scope), and tasks spawned there do not inherit it.
pub struct LocalKey<T: 'static> {
    /// Empty outside a scope. So it needs no destructor, and works inside other thread-locals'.
    #[doc(hidden)]
    pub __slot: std::thread::LocalKey<ManuallyDrop<RefCell<Option<T>>>>,
}

/// A task-local key was read outside any scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("task-local value not set")]
#[non_exhaustive]
pub struct AccessError;

impl<T: 'static> LocalKey<T> {
    /// Gives the key `value` while `future` is polled or dropped.
    pub fn scope<F: Future>(&'static self, value: T, future: F) -> TaskLocalFuture<T, F> {
        TaskLocalFuture {
            key: self,
            value: Some(value),
            future: Some(future),
        }
    }

    /// Gives the key `value` while `body` runs.
    ///
    /// # Panics
    /// Inside [`with`](Self::with) on the same key.
    #[track_caller]
    pub fn sync_scope<R>(&'static self, value: T, body: impl FnOnce() -> R) -> R {
        let mut value = Some(value);
        let _installed = self.install(&mut value).expect(CANNOT_ENTER);
        body()
    }

    /// Lends the value to `read`.
    ///
    /// # Panics
    /// Outside any scope.
    #[track_caller]
    pub fn with<R>(&'static self, read: impl FnOnce(&T) -> R) -> R {
        self.try_with(read)
            .expect("a task-local key was read outside any scope")
    }

    /// Lends the value to `read`, if there is one.
    pub fn try_with<R>(&'static self, read: impl FnOnce(&T) -> R) -> Result<R, AccessError> {
        let read = self
            .__slot
            .try_with(|slot| slot.borrow().as_ref().map(read));
        read.ok().flatten().ok_or(AccessError)
    }

    fn install<'a>(&'static self, value: &'a mut Option<T>) -> Option<Installed<'a, T>> {
        self.swap(value).map(|()| Installed(self, value))
    }

    fn swap(&'static self, value: &mut Option<T>) -> Option<()> {
        let swap = |slot: &ManuallyDrop<RefCell<_>>| {
            slot.try_borrow_mut()
                .map(|mut slot| std::mem::swap(&mut *slot, value))
        };
        self.__slot.try_with(swap).ok()?.ok()
    }
}

const CANNOT_ENTER: &str =
    "a task-local scope cannot be entered while that key's value is borrowed";

/// Puts the outer value back when dropped.
struct Installed<'a, T: 'static>(&'static LocalKey<T>, &'a mut Option<T>);

impl<T> Drop for Installed<'_, T> {
    fn drop(&mut self) {
        self.0.swap(self.1);
    }
}

impl<T: Clone + 'static> LocalKey<T> {
    /// A copy of the value.
    ///
    /// # Panics
    /// Outside any scope.
    #[track_caller]
    pub fn get(&'static self) -> T {
        self.with(T::clone)
    }

    /// A copy of the value, if there is one.
    pub fn try_get(&'static self) -> Result<T, AccessError> {
        self.try_with(T::clone)
    }
}

impl<T> fmt::Debug for LocalKey<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalKey").finish_non_exhaustive()
    }
}

pin_project! {
    /// The future of [`LocalKey::scope`].
    #[must_use = "futures do nothing unless awaited"]
    pub struct TaskLocalFuture<T: 'static, F> {
        key: &'static LocalKey<T>,
        value: Option<T>,
        #[pin]
        future: Option<F>,
    }

    impl<T: 'static, F> PinnedDrop for TaskLocalFuture<T, F> {
        fn drop(this: Pin<&mut Self>) {
            let mut this = this.project();
            if this.future.is_some() {
                let _installed_if_possible = this.key.install(this.value);
                this.future.set(None);
            }
        }
    }
}

impl<T: 'static, F> TaskLocalFuture<T, F> {
    /// Takes the value out, as after the future has finished.
    pub fn take_value(self: Pin<&mut Self>) -> Option<T> {
        self.project().value.take()
    }
}

impl<T: 'static, F: Future> Future for TaskLocalFuture<T, F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let mut this = self.project();
        let _installed = this.key.install(this.value).expect(CANNOT_ENTER);
        let future = this.future.as_mut().as_pin_mut();
        let polled = future.expect("polled after completion").poll(cx);
        if polled.is_ready() {
            this.future.set(None);
        }
        polled
    }
}

impl<T: fmt::Debug + 'static, F> fmt::Debug for TaskLocalFuture<T, F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("TaskLocalFuture")
            .field("value", &self.value))
        .finish_non_exhaustive()
    }
}
