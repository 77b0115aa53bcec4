//! tokio-postgres and sqlx against a real PostgreSQL, which `.ci/with-postgres` provides.

use std::io::Write;

use sqlx::postgres::PgPoolOptions;
use tokio_postgres::NoTls;
use tokio_postgres::error::SqlState;

use crate::Test;
use crate::libraries::everywhere;

const VARIABLE: &str = "GMP_TEST_POSTGRES";

fn url() -> Option<String> {
    let url = std::env::var(VARIABLE).ok()?;
    Some(url.trim().to_owned()).filter(|url| !url.is_empty())
}

fn with_database(test: impl Test) {
    if url().is_some() {
        return everywhere(test);
    }
    let thread = std::thread::current();
    let note = format!(
        "LEFT OUT: {} needs PostgreSQL. Set {VARIABLE} to its URL, or use .ci/with-postgres.\n",
        thread.name().unwrap_or("a test"),
    );
    // Not `eprintln!`, whose output is hidden when a test passes.
    std::io::stderr().write_all(note.as_bytes()).unwrap();
}

#[test]
fn tokio_postgres_queries_pipelines_and_cancels() {
    with_database(async || {
        let (client, connection) = tokio_postgres::connect(&url().unwrap(), NoTls)
            .await
            .unwrap();
        let connection = gmp::spawn(connection);

        let double = client.prepare("SELECT $1::int * 2").await.unwrap();
        let ask = async |n: i32| {
            client
                .query_one(&double, &[&n])
                .await
                .unwrap()
                .get::<_, i32>(0)
        };
        assert_eq!(gmp::join!(ask(1), ask(2), ask(3)), (2, 4, 6));

        // A cancellation that comes before the query does nothing, so it is repeated.
        let cancel = async {
            loop {
                client.cancel_token().cancel_query(NoTls).await.unwrap();
                gmp::time::sleep(std::time::Duration::from_millis(5)).await;
            }
        };
        let error = gmp::select! {
            slept = client.batch_execute("SELECT pg_sleep(600)") => slept.unwrap_err(),
            never = cancel => never,
        };
        assert_eq!(error.code(), Some(&SqlState::QUERY_CANCELED));

        drop((double, client));
        connection.await.unwrap().unwrap();
    });
}

#[test]
fn sqlx_shares_a_pool_and_rolls_back_a_dropped_transaction() {
    with_database(async || {
        // With one connection, each step needs the last one's `tokio::spawn` to have returned it.
        let pool = PgPoolOptions::new().max_connections(1);
        let pool = pool.connect(&url().unwrap()).await.unwrap();
        let create = sqlx::query("CREATE TEMPORARY TABLE numbers (n int)");
        create.execute(&pool).await.unwrap();

        let insert = |n: i32| sqlx::query("INSERT INTO numbers VALUES ($1)").bind(n);
        let mut inserts = gmp::task::JoinSet::new();
        for n in 1..=10 {
            let pool = pool.clone();
            inserts.spawn(async move { insert(n).execute(&pool).await.unwrap() });
        }
        inserts.join_all().await;

        let mut transaction = pool.begin().await.unwrap();
        insert(1000).execute(&mut *transaction).await.unwrap();
        drop(transaction);

        let sum = sqlx::query_scalar::<_, i64>("SELECT sum(n) FROM numbers");
        assert_eq!(sum.fetch_one(&pool).await.unwrap(), 55);
        pool.close().await;
    });
}
