//! The users, in SQLite.
//!
//! Every query blocks its thread, for as long as the disk or another process's lock takes. None is
//! wrapped in `spawn_blocking`: most end in microseconds, and when one does not, gmp moves the other
//! tasks to another thread.

use std::path::Path;

use gmp::sync::Mutex;
use rusqlite::{Connection, OptionalExtension, Result};
use serde::Serialize;

#[derive(Serialize)]
pub struct User {
    pub id: i64,
    pub name: String,
    #[serde(skip)]
    pub password_hash: String,
}

/// The lock is an async one, so the tasks in line behind a slow query need no thread each.
pub struct Store(Mutex<Connection>);

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        let database = Connection::open(path)?;
        database.execute_batch(
            "CREATE TABLE IF NOT EXISTS users (
                id INTEGER PRIMARY KEY,
                name TEXT NOT NULL UNIQUE,
                password_hash TEXT NOT NULL
            )",
        )?;
        Ok(Self(Mutex::new(database)))
    }

    /// `None` if the name is taken.
    pub async fn add(&self, name: String, password_hash: String) -> Result<Option<User>> {
        let insert = "INSERT OR IGNORE INTO users (name, password_hash) VALUES (?, ?)";
        let database = self.0.lock().await;
        let added = database.execute(insert, [&name, &password_hash])? == 1;
        Ok(added.then(|| User {
            id: database.last_insert_rowid(),
            name,
            password_hash,
        }))
    }

    pub async fn find(&self, name: &str) -> Result<Option<User>> {
        let select = "SELECT id, name, password_hash FROM users WHERE name = ?";
        let database = self.0.lock().await;
        let user = database.query_row(select, [name], |row| {
            Ok(User {
                id: row.get(0)?,
                name: row.get(1)?,
                password_hash: row.get(2)?,
            })
        });
        user.optional()
    }
}
