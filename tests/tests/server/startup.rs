//! The first run, the data directory and the port.

use std::{fs, net::TcpListener, os::unix::fs::PermissionsExt, process::Command};

use crate::support::*;

/// The command that a server suggests, pasted into a shell.
fn next_command(server: &ServerProcess) -> Command {
    let line = logged(server, "agent add").replacen("mindrail", "\"$0\"", 1);
    let mut shell = mindrail_testkit::isolated("sh");
    shell.args(["-c", &line]).arg(program().get_program());
    shell
}

#[test]
fn a_first_run_needs_no_setup_and_names_the_next_command() {
    let home = tempfile::tempdir().unwrap();
    let data_dir = home.path().join(".local/share/mindrail");
    let server = server_after("unset MINDRAIL_DATA_DIR XDG_DATA_HOME")
        .env("HOME", home.path())
        .data_dir(&data_dir)
        .start()
        .unwrap();

    assert_eq!(admin(&server).call("GetWorkspace", &json!({})).id(), "default");
    assert_eq!(logged(&server, "agent add").trim(), "mindrail agent add NAME");
    let add = ["agent", "add", "first", "--json"];
    let added = succeeds(program().env("HOME", home.path()).env_remove("XDG_DATA_HOME").args(add));
    let added: Value = serde_json::from_str(&added).unwrap();
    let agent = holder_of(added["token"].as_str().unwrap(), &server);
    assert_eq!(agent.call("GetPrincipal", &json!({})).result()["role"], "agent");
}

#[test]
fn the_next_command_works_as_printed_for_another_data_directory() {
    let scratch = tempfile::tempdir().unwrap();
    let server = server().data_dir(scratch.path().join("it's my $data")).start().unwrap();
    succeeds(&mut next_command(&server));
}

#[test]
fn the_next_command_works_as_printed_with_the_admin_token_in_a_variable() {
    let token = "x".repeat(32);
    let server = server().env("MINDRAIL_ADMIN_TOKEN", &token).start().unwrap();
    succeeds(next_command(&server).env("MINDRAIL_ADMIN_TOKEN", token));
}

#[test]
fn an_empty_directory_is_made_private_and_a_shared_one_is_left_alone() {
    let (empty, shared) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    fs::write(shared.path().join("notes"), "Someone's").unwrap();
    let modes = [empty, shared].map(|directory| {
        fs::set_permissions(&directory, fs::Permissions::from_mode(0o755)).unwrap();
        let _server = server().data_dir(directory.path()).start().unwrap();
        mode(directory.path())
    });
    assert_eq!(modes, [0o700, 0o755]);
}

#[test]
fn the_data_is_private_whatever_the_umask() {
    let server = server_after("umask 0").start().unwrap();
    admin(&server).goal();
    assert_eq!(mode(server.data_dir()), 0o700);
    let files = files_in(server.data_dir());
    assert!(files.iter().any(|file| file.ends_with("mindrail.db-wal")), "{files:?}");
    for file in files {
        assert_eq!(mode(&file), 0o600, "{file:?}");
    }
}

#[test]
fn files_that_were_copied_in_are_made_private() {
    let mut server = serve(&[]);
    admin(&server).goal();
    server.kill().unwrap();
    let files =
        ["admin.token", "mindrail.db", "mindrail.db-wal"].map(|it| server.data_dir().join(it));
    for file in &files {
        fs::set_permissions(file, fs::Permissions::from_mode(0o644)).unwrap();
    }
    server.restart().unwrap();
    assert_eq!(files.map(|file| mode(&file)), [0o600; 3]);
}

#[test]
fn a_second_server_on_one_data_directory_gets_one_line_and_harms_nothing() {
    let first = serve(&[]);
    let complaint = fails(first.command().args(["serve", "--listen", "127.0.0.1:0"]));
    assert_says(&complaint, "another server is using");
    assert_says(&complaint, first.data_dir().to_str().unwrap());
    succeeds(first.command().args(["agent", "add", "still-works"]));
}

#[test]
fn a_port_in_use_gets_one_line() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let data_dir = tempfile::tempdir().unwrap();
    let complaint =
        fails(program().args(["serve", "--listen", &address, "--data-dir"]).arg(data_dir.path()));
    assert_says(&complaint, &format!("{address} is already in use"));
}

#[test]
fn a_file_that_is_no_database_is_refused_and_left_alone() {
    let data_dir = tempfile::tempdir().unwrap();
    let (file, text) = (data_dir.path().join("mindrail.db"), "Notes, not a database. ".repeat(50));
    fs::write(&file, &text).unwrap();
    assert_says(&refusal_to_start(server().data_dir(data_dir.path())), "mindrail.db");
    assert_eq!(fs::read_to_string(file).unwrap(), text);
}

#[test]
fn the_probes_need_no_token_and_other_paths_are_a_plain_404() {
    let server = serve(&[]);
    let mut wire = Wire::to(server.address());
    for (path, status) in [
        ("/healthz", 200),
        ("/readyz", 200),
        ("/", 404),
        ("/.well-known/oauth-protected-resource", 404),
    ] {
        let answer = wire.ask(&HEALTH_CHECK.replace("/healthz", path));
        assert_eq!((answer.status, answer.header("www-authenticate")), (status, None), "{path}");
    }
}

#[test]
fn readiness_follows_the_store_and_liveness_does_not() {
    let server = serve(&[]);
    let (admin, database) = (admin(&server), database(&server));
    database.execute_batch("ALTER TABLE workspaces RENAME TO mislaid").unwrap();
    assert_eq!((admin.get("/readyz").status, admin.get("/healthz").status), (503, 200));
    database.execute_batch("ALTER TABLE mislaid RENAME TO workspaces").unwrap();
    assert_eq!(admin.get("/readyz").status, 200);
}
