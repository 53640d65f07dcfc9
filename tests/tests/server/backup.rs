//! `mindrail backup` and `mindrail restore`.

use std::{fs, path::Path, process::Command, thread};

use crate::support::*;

fn backup(server: &ServerProcess, file: &Path) -> Command {
    let mut command = server.command();
    command.arg("backup").arg(file);
    command
}

fn restore(file: &Path, data_dir: &Path) -> Command {
    let mut command = program();
    command.arg("restore").arg(file).arg("--data-dir").arg(data_dir);
    command
}

#[test]
fn a_backup_taken_under_writes_restores_to_one_consistent_moment() {
    let live = serve(&[]);
    let admin = admin(&live);
    let (goal, agent) = (admin.goal(), admin.agent());
    let command = |n: usize| with(new_task(&goal, "Work"), &json!({"commandId": format!("c-{n}")}));
    let create = |caller: &Caller, n| caller.call("CreateTask", &command(n));
    let last_sequence = |caller: &Caller| {
        caller.call("GetWorkspaceSummary", &json!({})).result()["lastSequence"].as_u64().unwrap()
    };
    let events_before = last_sequence(&admin);
    (0..20).for_each(|n| assert_eq!(create(&agent, n).status, 200));

    let file = live.scratch_dir().join("it's a backup.db");
    thread::scope(|scope| {
        let copying = scope.spawn(|| succeeds(&mut backup(&live, &file)));
        for n in (20..).take_while(|_| !copying.is_finished()) {
            assert_eq!(create(&agent, n).status, 200);
        }
    });
    assert_eq!(mode(&file), 0o600);

    let data_dir = live.scratch_dir().join("restored");
    succeeds(&mut restore(&file, &data_dir));
    let restored = server().data_dir(&data_dir).start().unwrap();
    let agent = holder_of(&agent.token, &restored);
    let tasks = agent.ready_tasks();
    assert!(tasks >= 20);
    assert_eq!(last_sequence(&agent), events_before + tasks as u64);
    assert_eq!(create(&agent, tasks - 1).envelope()["replayed"], true);
    assert_eq!(create(&agent, tasks).envelope()["replayed"], false);
    assert_eq!(mode(&data_dir), 0o700);
}

#[test]
fn a_backup_of_a_killed_server_is_one_file_with_every_acknowledged_command() {
    let mut killed = serve(&[]);
    let goal = json!({"goalId": admin(&killed).goal()});
    killed.kill().unwrap();
    let data_dir = tempfile::tempdir().unwrap();
    succeeds(backup(&killed, Path::new("mindrail.db")).current_dir(&data_dir));
    assert_eq!(files_in(data_dir.path()).len(), 1);

    let copy = server().data_dir(data_dir.path()).start().unwrap();
    admin(&copy).call("GetGoal", &goal).result();
}

#[test]
fn a_backup_overwrites_nothing_and_invents_nothing() {
    let server = serve(&[]);
    let file = server.scratch_dir().join("taken");
    fs::write(&file, "precious").unwrap();
    assert_says(&fails(&mut backup(&server, &file)), "name a new file");
    assert_eq!(fs::read_to_string(&file).unwrap(), "precious");

    let (empty, target) = (tempfile::tempdir().unwrap(), server.scratch_dir().join("new"));
    assert_says(
        &fails(backup(&server, &target).arg("--data-dir").arg(empty.path())),
        "no database",
    );
    assert!(!target.exists() && files_in(empty.path()).is_empty());
}

#[test]
fn a_backup_that_runs_out_of_room_leaves_no_file_under_its_name() {
    let server = serve(&[]);
    let file = server.scratch_dir().join("partial");
    let mut limited = mindrail_testkit::isolated("sh");
    limited
        .args(["-c", r#"trap "" XFSZ; ulimit -f 16; exec "$@""#, "sh"])
        .arg(program().get_program());
    fails(limited.arg("backup").arg(&file).arg("--data-dir").arg(server.data_dir()));
    assert_eq!(files_in(server.scratch_dir()), [server.data_dir()]);
}

#[test]
fn a_restore_replaces_no_database_and_mixes_with_no_leftovers() {
    let mut server = serve(&[]);
    let (file, data_dir) = (server.scratch_dir().join("backup"), server.data_dir().to_owned());
    succeeds(&mut backup(&server, &file));
    admin(&server).goal();
    assert_says(&fails(&mut restore(&file, &data_dir)), "another server is using");

    server.kill().unwrap();
    assert_says(&fails(&mut restore(&file, &data_dir)), "mindrail.db already exists");
    fs::remove_file(data_dir.join("mindrail.db")).unwrap();
    assert_says(&fails(&mut restore(&file, &data_dir)), "mindrail.db-wal already exists");
}

#[test]
fn a_file_that_is_not_a_whole_backup_is_not_restored() {
    let server = serve(&[]);
    let (file, data_dir) = (server.scratch_dir().join("backup"), server.scratch_dir().join("new"));
    succeeds(&mut backup(&server, &file));
    let whole = fs::read(&file).unwrap();
    for content in [&whole[..whole.len() / 2], b"Notes, not a database.", b""] {
        fs::write(&file, content).unwrap();
        assert_says(&fails(&mut restore(&file, &data_dir)), file.to_str().unwrap());
        assert!(!data_dir.join("mindrail.db").exists());
    }
}

#[test]
fn backup_and_restore_print_json_when_asked() {
    let server = serve(&[]);
    let (file, data_dir) = (server.scratch_dir().join("backup"), server.scratch_dir().join("new"));
    for (mut command, directory) in
        [(backup(&server, &file), server.data_dir()), (restore(&file, &data_dir), &data_dir)]
    {
        let printed = command.arg("--json").output().unwrap().stdout;
        let printed: Value = serde_json::from_slice(&printed).unwrap();
        assert_eq!(printed, json!({"backup": file, "database": directory.join("mindrail.db")}));
    }
}
