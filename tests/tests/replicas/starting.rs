//! Opening a database: migrations, refusals, the password and the data directory.

use std::{process::Output, thread};

use mindrail_testkit::ServerProcess;
use mindrail_testkit::{
    isolated,
    postgres::{self, Database},
};
use mindrail_tests::server;
use serde_json::json;

use crate::support::*;

/// The database's URL with other credentials.
fn login(database: &Database, credentials: &str) -> String {
    format!("postgres://{credentials}@{}", database.url().split_once('@').unwrap().1)
}

fn printed(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into()
}

#[test]
fn replicas_that_start_together_migrate_once_and_share_one_admin_token() {
    let database = database!();
    let folder = tempfile::tempdir().unwrap();
    let gate = database.session("SELECT pg_advisory_lock(x'6d696e647261696c'::bigint)").unwrap();
    let servers = thread::scope(|scope| {
        let start = || on(database.url()).data_dir(folder.path()).start().unwrap();
        let starting = [(); 4].map(|()| scope.spawn(start));
        let all_wait = "SELECT count(*) = 4 FROM pg_stat_activity
                        WHERE datname = current_database() AND wait_event = 'advisory'";
        wait_for_sql(&database, all_wait);
        drop(gate);
        starting.map(|server| server.join().unwrap())
    });
    for server in &servers {
        Caller::with(server, servers[0].admin_token()).call("CreateGoal", goal());
        eventually("it logs its start", || server.log().contains("started"));
    }
    assert_eq!(servers.iter().filter(|it| it.log().contains("migrated the database")).count(), 1);
    assert_eq!(database.sql("SELECT version FROM mindrail.migrations"), "1");
    assert_eq!(database.sql("SELECT id FROM mindrail.workspaces"), "default");
}

#[test]
fn a_newer_schema_is_refused_also_by_a_server_that_is_running() {
    let database = database!();
    let running = replica(database.url());
    database.sql("INSERT INTO mindrail.migrations VALUES (999)");
    assert!(refusal(on(database.url())).contains("was written by a newer release of MindRail"));
    database.end_sessions();
    assert!(Caller::admin(&running).attempt("CreateGoal", goal()).is_err());
    eventually("it logs why", || running.log().contains("newer release"));
}

#[test]
fn an_old_server_and_another_encoding_are_refused() {
    let database = database!();
    // Only one version is installed, so a function stands in for the server's account of itself.
    database.sql(
        "CREATE FUNCTION public.current_setting(name text) RETURNS text LANGUAGE sql RETURN
         CASE name WHEN 'server_version_num' THEN '140011' ELSE pg_catalog.current_setting(name) END",
    );
    let old = refusal(on(&format!("{}?options=-csearch_path%3Dpublic,pg_catalog", database.url())));
    assert!(old.contains("it is PostgreSQL 14; MindRail needs 15 or later"), "{old}");

    let latin = Database::create(database.url(), "ENCODING 'LATIN1'").unwrap();
    assert!(refusal(on(latin.url())).contains("its encoding is LATIN1"));
    assert_eq!(latin.sql("SELECT to_regnamespace('mindrail') IS NULL"), "t");
}

#[test]
fn a_standby_is_refused_or_passed_over_and_a_unix_socket_needs_no_tls() {
    let (Some(mut primary), Some(mut standby)) = (postgres::cluster(), postgres::cluster()) else {
        return;
    };
    standby.write("data/standby.signal", "").unwrap();
    standby.restart().unwrap();
    assert!(refusal(on(&standby.url())).contains("does not allow writes"));

    let folder = primary.folder().display().to_string();
    primary.configure(&format!("unix_socket_directories = '{folder}'")).unwrap();
    primary.restart().unwrap();
    let address = |url: String| url.split(['@', '/']).nth(3).unwrap().to_owned();
    let own = address(primary.url());
    let both = primary.url().replace(&own, &format!("{},{own}", address(standby.url())));
    Caller::admin(&replica(&both)).call("CreateGoal", goal());

    let port = own.rsplit(':').next().unwrap();
    let local =
        primary.url().replace(&own, "") + &format!("?host={folder}&port={port}&sslmode=require");
    assert_eq!(Caller::admin(&replica(&local)).goal_count(), 1);
}

#[test]
fn commits_are_synchronous_whatever_the_database_or_the_url_says() {
    let database = database!();
    drop(database.store());
    database.sql(&format!(
        "ALTER DATABASE {} SET synchronous_commit = off;
         ALTER TABLE mindrail.goals ADD setting text DEFAULT current_setting('synchronous_commit')",
        database.name()
    ));
    for option in
        ["", "?options=-csynchronous_commit%3Doff", "?options=-csynchronous_commit%3Dremote_apply"]
    {
        Caller::admin(&replica(&format!("{}{option}", database.url()))).call("CreateGoal", goal());
    }
    assert_eq!(
        database.sql("SELECT setting FROM mindrail.goals ORDER BY id"),
        "on\non\nremote_apply"
    );
}

#[test]
fn the_password_appears_in_no_log_or_error() {
    let Some(mut cluster) = postgres::cluster() else { return };
    let database = cluster.database().unwrap();
    // A role with no rights beyond its own schema.
    database.sql(
        "SET password_encryption = 'scram-sha-256'; CREATE ROLE rail LOGIN PASSWORD 'hush@hush';
         CREATE SCHEMA mindrail AUTHORIZATION rail",
    );
    let url = login(&database, "rail:hush%40hush");
    let builder = server!().env("MINDRAIL_DATABASE_URL", &url).args(["--log-level", "trace"]);
    let mut server = builder.start().unwrap();
    let admin = Caller::admin(&server);
    admin.call("CreateGoal", goal());

    let bare = login(&database, "rail");
    for (url, cause) in [
        (login(&database, "rail:hush"), "password authentication failed"),
        (login(&database, "rail:hush@hush"), "%40"),
        (format!("{url}-missing"), "does not exist"),
        (format!("{url}?sslmode=hush"), "sslmode must be"),
        (format!("{url}?colour=red"), "unknown option `colour`"),
        (format!("{bare}?password=a&hush=b"), "%26"),
        (format!("{bare}?password=a&hush"), "name=value"),
        ("postgres:///db?password=hush@hush".into(), "%40"),
        ("postgres://127.0.0.1:hush/db".into(), "port"),
        ("postgres://rail:hush@/db".into(), "names no host"),
        ("user=rail password=hush".into(), "must start with postgres://"),
        (String::new(), "must start with postgres://"),
    ] {
        let said = refusal(on(&url));
        assert!(said.contains(cause) && !said.contains("hush"), "{url}: {said}");
    }

    cluster.stop().unwrap();
    let mut said = admin.send("CreateGoal", goal()).to_json() + &refusal(on(&url));
    said += &[get(&server, "/readyz").1, get(&server, "/metrics").1].concat();
    let mut help = server.command();
    said += &printed(
        &help.args(["serve", "--help"]).env("MINDRAIL_DATABASE_URL", &url).output().unwrap(),
    );
    server.terminate().unwrap();
    said += &server.log();
    for expected in ["UNAVAILABLE", "cannot use the database", "--database-url", "the store failed"]
    {
        assert!(said.contains(expected), "{expected}");
    }
    assert!(!said.contains("hush"), "{said}");
}

#[test]
fn commands_on_the_machine_find_whichever_replica_is_left() {
    let database = database!();
    let first = on(database.url()).start().unwrap();
    let second = on(database.url()).data_dir(first.data_dir()).start().unwrap();
    let lists = |server: &ServerProcess| {
        server.command().args(["agent", "list"]).output().unwrap().status.success()
    };
    assert!(lists(&second));
    drop(second);
    eventually("the first stands in", || lists(&first));
    assert!(first.log().contains("same MINDRAIL_ADMIN_TOKEN"));
}

#[test]
fn a_data_directory_serves_one_store_at_a_time() {
    let (database, another) = (database!(), database!());
    let mut on_sqlite = server!().start().unwrap();
    let folder = on_sqlite.data_dir().to_owned();
    assert!(refusal(on(database.url()).data_dir(&folder)).contains("another server is using"));
    on_sqlite.terminate().unwrap();

    let on_postgres = on(database.url()).data_dir(&folder).start().unwrap();
    assert!(refusal(server!().data_dir(&folder)).contains("another server is using"));
    assert!(refusal(on(another.url()).data_dir(&folder)).contains("a server on another database"));

    // The SQLite file is still there, and its copy would pass for a backup.
    let copy = on_sqlite.scratch_dir().join("copy.db");
    let backup = on_postgres.command().arg("backup").arg(&copy).output().unwrap();
    assert!(!backup.status.success() && printed(&backup).contains("pg_dump") && !copy.exists());
    drop(on_postgres);
    on_sqlite.restart().unwrap();
    assert!(on_sqlite.command().arg("backup").arg(&copy).output().unwrap().status.success());
}

#[test]
fn a_dump_restores_to_a_working_database() {
    let (database, restored) = (database!(), database!());
    let server = replica(database.url());
    let body = merge(goal(), json!({"commandId": "before-the-dump"}));
    Caller::admin(&server).call("CreateGoal", body.clone());
    let file = server.scratch_dir().join("mindrail.dump");
    for (program, words) in [
        ("pg_dump", &["--schema", "mindrail", "--format", "custom", database.url(), "--file"][..]),
        ("pg_restore", &["--no-owner", "--dbname", restored.url()]),
    ] {
        let output = isolated(postgres::program(program).unwrap()).args(words).arg(&file).output();
        assert_eq!(printed(&output.unwrap()), "");
    }
    let server = replica(restored.url());
    let admin = Caller::admin(&server);
    assert_eq!(admin.send("CreateGoal", body).replayed, Some(true));
    admin.call("CreateWorkspace", json!({"workspaceId": "second", "name": "W"}));
    assert_eq!(admin.call("CreateGoal", goal())["id"], "goal-2");
}
