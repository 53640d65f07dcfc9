//! The admin credential, and where tokens must never appear.

use std::fs;

use crate::support::*;

const CHOSEN: &str = "exactly-thirty-two-characters-ok";

#[test]
fn the_admin_token_is_made_once_and_is_each_servers_own() {
    let (mut first, second) = (serve(&[]), serve(&[]));
    assert!(first.admin_token().starts_with("mr_"));
    first.restart().unwrap();
    assert_eq!(admin(&first).call("GetPrincipal", &json!({})).result()["role"], "admin");
    assert_eq!(
        holder_of(second.admin_token(), &first).call("GetPrincipal", &json!({})).status,
        401
    );
}

#[test]
fn the_variable_replaces_the_file() {
    let mut earlier = serve(&[]);
    earlier.terminate().unwrap();
    let server = server().data_dir(earlier.data_dir()).env("MINDRAIL_ADMIN_TOKEN", CHOSEN);
    let server = server.start().unwrap();
    let status = |token| holder_of(token, &server).call("GetPrincipal", &json!({})).status;
    assert_eq!((status(CHOSEN), status(earlier.admin_token()), status("")), (200, 401, 401));
}

#[test]
fn a_token_from_the_variable_is_not_written_down() {
    let mut server = server().env("MINDRAIL_ADMIN_TOKEN", format!("{CHOSEN}\n")).start().unwrap();
    holder_of(CHOSEN, &server).goal();
    server.terminate().unwrap();
    assert!(!server.data_dir().join("admin.token").exists());
    assert!(!server.log().contains(CHOSEN));
}

#[test]
fn a_token_that_is_weak_or_cannot_be_sent_is_refused_without_being_shown() {
    for variable in ["MINDRAIL_ADMIN_TOKEN", "MINDRAIL_METRICS_TOKEN"] {
        for (token, rule) in [
            ("", "32 characters"),
            (&CHOSEN[1..], "32 characters"),
            ("thirty-two characters or more, but with spaces", "ASCII"),
            ("${A_VARIABLE_WHICH_NOBODY_HAS_EXPANDED}", "placeholder"),
        ] {
            let complaint = refusal_to_start(server().env(variable, token));
            assert_says(&complaint, variable);
            assert_says(&complaint, rule);
            assert!(!complaint.contains("thirty"), "{complaint}");
        }
    }
}

#[test]
fn a_token_file_is_read_as_editors_save_it_and_held_to_the_same_rule() {
    let mut server = serve(&[]);
    let file = server.data_dir().join("admin.token");
    fs::write(&file, format!("\u{feff}{CHOSEN}\r\n")).unwrap();
    server.restart().unwrap();
    holder_of(CHOSEN, &server).goal();

    fs::write(&file, "short\n").unwrap();
    assert_says(&server.restart().unwrap_err().to_string(), "admin.token");
}

#[test]
fn no_token_reaches_a_response_the_database_or_the_log() {
    let server = server().args(["--log-level", "trace"]).env("MINDRAIL_METRICS_TOKEN", CHOSEN);
    let mut server = server.start().unwrap();
    let admin = admin(&server);
    let unknown = "mr_AnUnknownTokenAnUnknownTokenAnUnknownToken0";
    let callers = [
        admin.agent(),
        admin.human_in("other"),
        holder_of(CHOSEN, &server),
        holder_of(unknown, &server),
        admin,
    ];

    let mut answers = Vec::new();
    for caller in &callers {
        let whoami = caller.request("GetPrincipal", &json!({}));
        answers.extend([
            caller.ask(&whoami),
            caller.ask(&whoami.replace("Bearer", "Basic")),
            caller.ask(&whoami.replace("Bearer ", "")),
            caller.ask(&whoami.replace("Bearer ", "Bearer \u{1}")),
            caller.ask(
                &whoami.replace("GetPrincipal", &format!("GetPrincipal?token={}", caller.token)),
            ),
            caller.call("ListTokens", &json!({})),
            caller.call("ListAuditEvents", &json!({"limit": 100})),
            caller.call("CreateGoal", &with(new_goal("Work"), &json!({"commandId": "kept"}))),
            caller.call_tool("mindrail_get_principal", &json!({})),
            caller.call_tool("mindrail_get_task", &json!({"taskId": 1})),
            caller.post("/mcp", "{"),
            caller.get("/mcp"),
            caller.get("/metrics"),
        ]);
    }
    logged(&server, "GetPrincipal");
    let stored: Vec<_> = files_in(server.data_dir())
        .into_iter()
        .filter(|file| !file.ends_with("admin.token"))
        .map(|file| String::from_utf8_lossy(&fs::read(file).unwrap()).into_owned())
        .collect();
    let stored = stored.concat();
    assert!(stored.contains("A token"), "the search must be able to see stored text");
    server.terminate().unwrap();

    for (place, text) in
        [("answer", format!("{answers:?}")), ("file", stored), ("log", server.log())]
    {
        for caller in &callers {
            assert!(!text.contains(&caller.token[3..]), "a token is in some {place}");
        }
    }
}
