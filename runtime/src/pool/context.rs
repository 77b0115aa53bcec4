//! What a request carries with it from thread to thread.

use std::any::Any;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

crate::task_local! {
    static CURRENT: Context;
}

/// Headers and typed values that follow a request into the jobs that it submits or schedules.
///
/// A context never changes: each `with_` method returns a new one, and cloning is cheap. It is
/// current only inside [`run`](Self::run) or [`scope`](Self::scope), so it cannot be left behind
/// for a thread's next job or task. To do something outside the request, run it in
/// [`Context::new`].
///
/// Pools and `spawn_blocking` carry the current context by themselves. A new task begins with none:
/// give it `Context::current().scope(future)`.
///
/// ```
/// use gmp::pool::{Context, Pool};
///
/// let pool = Pool::fixed("audit", 1, 10)?;
/// let request = Context::new().with_header("request-id", "17");
///
/// let job = request.run(|| pool.submit(Context::current))?;
/// assert_eq!(job.wait()?.header("request-id"), Some("17"));
/// assert!(pool.submit(Context::current)?.wait()?.is_empty());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default)]
pub struct Context(Option<Arc<Contents>>);

#[derive(Clone, Default)]
struct Contents {
    headers: BTreeMap<String, String>,
    /// At most one of each type.
    values: Vec<Arc<dyn Any + Send + Sync>>,
}

impl Context {
    /// An empty context.
    pub fn new() -> Self {
        Self::default()
    }

    /// The context of the running code, which is empty outside any.
    #[inline]
    pub fn current() -> Self {
        CURRENT.try_with(Self::clone).unwrap_or_default()
    }

    /// Whether there is no header and no value.
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// This context with a header, in place of any of that name.
    #[must_use]
    pub fn with_header(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.contents().headers.insert(name.into(), value.into());
        self
    }

    /// The header with exactly this name.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.0.as_ref()?.headers.get(name).map(String::as_str)
    }

    /// All the headers, by name.
    pub fn headers(&self) -> impl Iterator<Item = (&str, &str)> {
        let headers = self.0.iter().flat_map(|contents| &contents.headers);
        headers.map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// This context with a value, in place of any of that type. Every job of the request shares the
    /// one value, so a `Mutex` in it can gather what they have to say, such as response headers.
    #[must_use]
    pub fn with_value<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        let values = &mut self.contents().values;
        values.retain(|old| !old.is::<T>());
        values.push(Arc::new(value));
        self
    }

    /// The value of this type.
    pub fn value<T: Send + Sync + 'static>(&self) -> Option<&T> {
        let values = &self.0.as_ref()?.values;
        values.iter().find_map(|value| value.downcast_ref())
    }

    /// Calls `code` with this context current.
    #[inline]
    pub fn run<R>(self, code: impl FnOnce() -> R) -> R {
        if self.is_empty() && CURRENT.try_with(Self::is_empty).unwrap_or(true) {
            return code();
        }
        CURRENT.sync_scope(self, code)
    }

    /// Makes this context current during each poll of `future`, on whatever thread.
    pub fn scope<F: Future>(self, future: F) -> impl Future<Output = F::Output> {
        CURRENT.scope(self, future)
    }

    fn contents(&mut self) -> &mut Contents {
        Arc::make_mut(self.0.get_or_insert_default())
    }
}

impl fmt::Debug for Context {
    /// Shows the headers' names alone, as their values may be secrets.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.headers().map(|(name, _)| name).collect();
        f.debug_struct("Context")
            .field("headers", &names)
            .finish_non_exhaustive()
    }
}
