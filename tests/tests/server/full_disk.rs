//! A disk that fills up, and then has room again.

use std::{fs, process::Command};

use rustix::process::Resource;

use crate::support::*;

/// Writes until the store fails, checks what still works, makes room, and checks the rest.
fn fill_then_free(server: &ServerProcess, make_room: impl FnOnce()) -> usize {
    let admin = admin(server);
    let goal = admin.goal();
    let command = |n: usize| {
        with(new_task(&goal, &"x".repeat(8000)), &json!({"commandId": format!("fill-{n}")}))
    };
    let (stored, refusal) = (0..1000)
        .map(|n| (n, admin.call("CreateTask", &command(n))))
        .find(|(_, answer)| answer.status != 200)
        .expect("the disk never filled");
    refusal.assert_retryable(503, "UNAVAILABLE");
    assert!(stored > 0);

    assert_eq!(admin.ready_tasks(), stored);
    assert_eq!(admin.call("GetTask", &json!({"taskId": "task-1"})).status, 200);
    let unstored = json!({"taskId": format!("task-{}", stored + 1)});
    assert_eq!(admin.call("GetTask", &unstored).status, 404);

    make_room();
    let retry = admin.call("CreateTask", &command(stored));
    assert_eq!((retry.status, &retry.envelope()["replayed"]), (200, &json!(false)));
    assert_eq!(admin.ready_tasks(), stored + 1);
    stored + 1
}

#[test]
fn at_a_file_size_limit_writes_are_refused_and_none_is_lost() {
    let mut server = serve(&[]);
    set_limit(&server, Resource::Fsize, Some(1 << 20));
    let stored = fill_then_free(&server, || set_limit(&server, Resource::Fsize, None));
    server.restart().unwrap();
    assert_eq!(admin(&server).ready_tasks(), stored);
}

#[test]
fn reads_go_on_when_a_lapse_falls_due_that_cannot_be_written() {
    let server = serve(&[]);
    let admin = admin(&server);
    let task = json!({"taskId": admin.call("CreateTask", &new_task(&admin.goal(), "Work")).id()});
    admin.agent().claim(1);
    set_limit(&server, Resource::Fsize, Some(1));
    let wait = json!({"afterSequence": 1000, "waitSeconds": 2});
    admin.call("ListAuditEvents", &wait);
    assert_eq!(admin.call("GetTask", &task).status, 200);

    set_limit(&server, Resource::Fsize, None);
    assert_eq!(admin.agent().claim(60)["fencingToken"], 2);
}

/// The tests above need nothing of the machine; this one needs user namespaces.
#[test]
fn on_a_full_file_system_writes_are_refused_until_there_is_room() {
    let mount_point = tempfile::tempdir().unwrap();
    let disk = mount_point.path().to_str().unwrap();
    let script = r#"mount -t tmpfs -o size=3m tmpfs "$0" && exec "$@""#;
    let launcher = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, disk];
    let trial = Command::new(launcher[0]).args(&launcher[1..]).arg("true").output();
    if !trial.is_ok_and(|output| output.status.success()) {
        eprintln!("skipped: this machine does not let a user mount a tmpfs of their own");
        return;
    }
    let server = server().launcher(launcher).data_dir(disk);
    let server = server.env("MINDRAIL_ADMIN_TOKEN", "x".repeat(32)).start().unwrap();
    let ballast = format!("/proc/{}/root{disk}/ballast", server.pid());
    fs::write(&ballast, vec![1; 2 << 20]).unwrap();
    fill_then_free(&server, || fs::remove_file(&ballast).unwrap());
}
