//! The routes, and how each kind of failure is answered.

use std::sync::Arc;
use std::time::Duration;

use argon2::{Argon2, PasswordHasher, PasswordVerifier};
use axum::extract::rejection::JsonRejection;
use axum::extract::{DefaultBodyLimit, Path, Request, State};
use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use gmp::pool::Pool;
use gmp::window::RateLimiter;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::store::{Store, User};

pub struct Service {
    pub store: Store,
    pub hashers: Pool,
    pub limiter: RateLimiter,
}

type Shared = State<Arc<Service>>;

pub fn router(service: Service) -> Router {
    let service = Arc::new(service);
    Router::new()
        .route("/users", post(register))
        .route("/users/{name}", get(user))
        .route("/login", post(login))
        .layer(DefaultBodyLimit::max(4096))
        .layer(middleware::from_fn_with_state(service.clone(), limit_rate))
        // After the limit, so that it answers when it is most wanted.
        .route("/stats", get(stats))
        .with_state(service)
}

async fn limit_rate(
    State(service): Shared,
    request: Request,
    next: Next,
) -> Result<Response, Failure> {
    let admitted = service.limiter.try_acquire(1);
    admitted.map_err(|refusal| Failure::TooFast(refusal.retry_after().unwrap_or_default()))?;
    Ok(next.run(request).await)
}

#[derive(Deserialize)]
struct Credentials {
    name: String,
    password: String,
}

async fn register(
    State(service): Shared,
    body: Result<Json<Credentials>, JsonRejection>,
) -> Result<(StatusCode, Json<User>), Failure> {
    let Json(Credentials { name, password }) = body.map_err(malformed)?;
    if name.trim().is_empty() || password.chars().count() < 8 {
        return Err(Failure::Invalid);
    }
    let hash = move || Argon2::default().hash_password(password.as_bytes());
    let hash = on_pool(&service.hashers, hash).await??;
    let user = service
        .store
        .add(name.trim().into(), hash.to_string())
        .await?;
    Ok((StatusCode::CREATED, Json(user.ok_or(Failure::NameTaken)?)))
}

async fn login(
    State(service): Shared,
    body: Result<Json<Credentials>, JsonRejection>,
) -> Result<Json<User>, Failure> {
    let Json(Credentials { name, password }) = body.map_err(malformed)?;
    let user = service
        .store
        .find(name.trim())
        .await?
        .ok_or(Failure::Denied)?;
    let hash = user.password_hash.clone();
    let verify = move || Argon2::default().verify_password(password.as_bytes(), hash.as_str());
    let verdict = on_pool(&service.hashers, verify).await?;
    verdict.map(|()| Json(user)).map_err(|_| Failure::Denied)
}

async fn user(State(service): Shared, Path(name): Path<String>) -> Result<Json<User>, Failure> {
    let user = service.store.find(&name).await?;
    user.map(Json).ok_or(Failure::NoSuchUser)
}

async fn stats(State(service): Shared) -> Json<Value> {
    let (hashers, runtime) = (
        service.hashers.stats(),
        gmp::runtime::Handle::current().stats(),
    );
    Json(json!({
        "hashes": {
            "active": hashers.active,
            "queued": hashers.queued,
            "completed": hashers.completed,
            "rejected": hashers.rejected,
        },
        "runtime": { "threads": runtime.threads.live, "handoffs": runtime.total().handoffs },
    }))
}

/// Refuses at once when the pool is full: a longer queue would only make every answer later.
async fn on_pool<T: Send + 'static>(
    pool: &Pool,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Failure> {
    let job = pool.submit(work).map_err(|_| Failure::Busy)?;
    Ok(job.await?)
}

enum Failure {
    Malformed(StatusCode, String),
    Invalid,
    NameTaken,
    NoSuchUser,
    Denied,
    TooFast(Duration),
    Busy,
    Internal(anyhow::Error),
}

fn malformed(rejection: JsonRejection) -> Failure {
    Failure::Malformed(rejection.status(), rejection.body_text())
}

impl<E: Into<anyhow::Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::Internal(error.into())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let (status, message) = match &self {
            Self::Malformed(status, problem) => (*status, problem.as_str()),
            Self::Invalid => (
                StatusCode::UNPROCESSABLE_ENTITY,
                "a user needs a name, and a password of 8 characters or more",
            ),
            Self::NameTaken => (StatusCode::CONFLICT, "that name is taken"),
            Self::NoSuchUser => (StatusCode::NOT_FOUND, "no user has that name"),
            Self::Denied => (StatusCode::UNAUTHORIZED, "wrong name or password"),
            Self::TooFast(_) => (StatusCode::TOO_MANY_REQUESTS, "too many requests"),
            Self::Busy => (
                StatusCode::SERVICE_UNAVAILABLE,
                "too many passwords to check",
            ),
            Self::Internal(error) => {
                eprintln!("error: {error:#}");
                (StatusCode::INTERNAL_SERVER_ERROR, "internal error")
            }
        };
        // The header takes whole seconds, and rounding down would invite the client too early.
        let seconds = match self {
            Self::TooFast(wait) => Some(wait.as_secs_f64().ceil() as u64),
            Self::Busy => Some(1),
            _ => None,
        };
        let retry_after = seconds.map(|seconds| [(RETRY_AFTER, seconds)]);
        (status, retry_after, Json(json!({ "error": message }))).into_response()
    }
}
