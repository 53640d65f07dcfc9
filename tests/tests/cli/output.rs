//! Terminals, pipes, graphs and completions.

use crate::support::*;

const NASTY: &str = "a\u{1b}]0;x\u{7}\u{9b}2J\r\u{202e}b\nTask  c";

/// Each screen that shows what an agent wrote.
const SCREENS: [&str; 8] = [
    "status",
    "inbox",
    "task list",
    "task show task-1",
    "task show task-2",
    "goal list",
    "goal show goal-2",
    "graph g",
];

/// A site on which agents have written `text` wherever they can.
fn written_by_agents(text: &str) -> Site {
    let site = Site::with_tasks(&["a", "b"]);
    let holder = site.claim("task-1");
    holder.fenced("RecordCheckpoint", json!({ "summary": text, "evidence": [{ "uri": text }] }));
    let resource = json!({ "type": "file", "id": text });
    let request = json!({ "permission": "x", "justification": text, "resource": resource });
    holder.fenced("RequestPermission", request);
    site.claim("task-2").stop("BlockTask", text);
    for command in ["task add g", "goal add"] {
        site.with_token(&holder.token, command).arg(text).ok();
    }
    site
}

#[track_caller]
fn assert_inert(shown: &str) {
    let is_live = |c: char| (c.is_control() && !matches!(c, '\n' | '\t')) || c == '\u{202e}';
    assert!(!shown.contains(is_live), "{shown:?}");
}

#[test]
fn what_agents_wrote_stays_text_on_every_screen() {
    let site = written_by_agents(NASTY);
    for screen in SCREENS {
        let on_terminal = site.mindrail(screen).env("NO_COLOR", "1").on_terminal().end().1;
        for shown in [on_terminal, site.mindrail(screen).ok()] {
            assert_inert(&shown);
            assert!(shown.contains("1b"), "{screen} shows it escaped:\n{shown}");
            assert!(!shown.contains("\nTask  c"), "{screen} lets it forge a line:\n{shown}");
        }
        assert_inert(&site.mindrail(screen).arg("--json").ok());
    }
    assert_eq!(site.json("task show task-3")["task"]["title"], NASTY);
    assert_inert(&site.mindrail("task retry task-2").fails(1));
    let mut approve = site.mindrail("approve request-1");
    assert_inert(&approve.env("NO_COLOR", "1").on_terminal().answer("n").1);
}

#[test]
fn screens_fit_eighty_columns_and_have_colour_unless_told_not_to() {
    let site = written_by_agents(&format!("{}{}", "many words ".repeat(5), "x".repeat(100)));
    for screen in SCREENS.iter().filter(|screen| !screen.starts_with("graph")) {
        let (code, shown) = site.mindrail(screen).env("NO_COLOR", "1").on_terminal().end();
        assert_eq!(code, 0);
        assert!(shown.lines().all(|line| line.chars().count() <= 80), "{shown}");
        assert!(!shown.contains(['\t', '\u{1b}']), "{shown}");
    }
    assert!(site.mindrail("task list").on_terminal().end().1.contains("\u{1b}["));
}

#[test]
fn a_graph_is_mermaid_with_quoted_labels() {
    let site = Site::with_tasks(&["a", "end:a"]);
    site.mindrail("task add g --needs end").arg("\"] --> x <b>`#1;` %% direction LR").ok();
    let expected = "\
flowchart TD
  t1[\"Do a<br>a, ready\"]:::ready
  t2[\"Do end<br>end, pending\"]:::pending
  t3[\"#34;#93; --#62; x #60;b#62;#96;#35;1#59;#96; #37;#37; direction#32;LR<br>task-3, pending\"]:::pending
  t1 --> t2
  t2 --> t3
  classDef pending fill:#f3f4f6,color:#000
  classDef ready fill:#dbeafe,color:#000
";
    assert_eq!(site.mindrail("graph g").ok(), expected);
    assert_eq!(site.json("graph g")["mermaid"], expected.trim_end());
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let site = Site::with_tasks(&["a"]);
    let closed = || std::io::pipe().unwrap().1;
    for command in ["status --watch", "task list --json", "events", "graph g", "completions zsh"] {
        assert_eq!(site.mindrail(command).stdout(closed()).fails(141), "", "{command}");
    }
    site.mindrail("task show none").stderr(closed()).fails(1);
}

#[test]
fn completions_cover_the_whole_program() {
    let site = Site::new();
    for shell in ["bash", "zsh", "fish"] {
        assert_shows(
            &site.mindrail("completions").arg(shell).ok(),
            &["serve", "approve", "dry-run"],
        );
    }
}
